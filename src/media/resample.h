#pragma once

#include "base/result.h"
#include "media/image_decoder.h"
#include "media/image_geometry.h"
#include "media/image_settings.h"
#include "media/tensor_canvas.h"

namespace portico {

/// Streams a picture from its decoder to its place on the canvas, upright and resized. It decodes no more than the
/// crop needs and holds only the rows under the filter.
auto resample(ImageDecoder& decoder, const ImageHeader& header, const Placement& placement,
              const ImageSettings& settings, TensorCanvas& canvas) -> Result<void>;

}  // namespace portico
