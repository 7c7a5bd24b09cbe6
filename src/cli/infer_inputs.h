#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "client/messages.h"

namespace portico::cli {

/// What the arguments of `portico infer` amount to: tensors, or a request that is already written as JSON.
struct InferInputs {
  std::vector<NamedTensor> tensors;
  std::optional<std::string> request;
  std::vector<std::string> row_names;  ///< The argument that each row came from, if one input has them all.
};

/// Reads each `[NAME=]VALUE` as docs/command-line.md describes. Several values for one input make a batch.
auto read_inputs(std::span<const std::string> arguments, std::span<const client::TensorMetadata> inputs)
    -> Result<InferInputs>;

}  // namespace portico::cli
