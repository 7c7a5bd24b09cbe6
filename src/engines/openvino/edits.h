#pragma once

// Changing a model's inputs and outputs as its settings ask. These let OpenVINO's exceptions through.

#include <memory>
#include <string>
#include <vector>

#include <openvino/core/model.hpp>

#include "backend/load_options.h"
#include "base/result.h"
#include "engines/openvino/ports.h"

namespace portico::vino {

/// One shape for each input.
using PartialShapes = std::vector<ov::PartialShape>;

auto input_shapes(const ov::Model& model) -> PartialShapes;
void reshape(ov::Model& model, const PartialShapes& shapes);

/// Returns a note for each name that the model lacks.
auto rename(PortNames& names, const GraphEdits& edits) -> std::vector<std::string>;

struct Edited {
  /// The model's input shapes, but free on every axis that is to follow the request.
  PartialShapes automatic;
  bool has_automatic_sizes = false;
  bool has_freed_inner_axis = false;  ///< A size other than the batch's was fixed in the file, and is so no longer.
  bool has_freed_batch_axis = false;
};

/// Makes all edits but the renaming and the automatic sizes. Inputs and outputs keep their order.
auto edit(const std::shared_ptr<ov::Model>& model, const PortNames& names, const GraphEdits& edits) -> Result<Edited>;

}  // namespace portico::vino
