#pragma once

#include <string>
#include <vector>

#include "backend/load_options.h"
#include "backend/signature.h"
#include "base/result.h"

namespace portico::ort {

/// ONNX Runtime runs a graph as its file has it. So this makes the edits that only narrow what the inputs accept, and
/// refuses the rest.
auto apply_edits(const GraphEdits& edits, Signature& signature, std::vector<std::string>& notes) -> Result<void>;

}  // namespace portico::ort
