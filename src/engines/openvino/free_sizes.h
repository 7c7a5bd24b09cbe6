#pragma once

// Which sizes a model can take, as its operators' own rules tell.

#include <memory>

#include <openvino/core/model.hpp>

#include "base/result.h"
#include "engines/openvino/edits.h"

namespace portico::vino {

/// A copy that shares the weights. The error is OpenVINO's reason. Callable from any thread.
auto reshaped(const ov::Model& model, const PartialShapes& shapes) -> Result<std::shared_ptr<ov::Model>>;

/// `wanted`, but with the model's own size on each free axis that seems to allow no other, such as a picture's
/// channels.
auto pin_rigid_axes(const ov::Model& model, PartialShapes wanted) -> PartialShapes;

}  // namespace portico::vino
