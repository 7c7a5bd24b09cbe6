#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "client/messages.h"

namespace portico::cli {

/// One VALUE of `portico infer`, with any file read.
struct InferValue {
  enum class Kind { request, json_file, npy_file, other_file, typed };

  Kind kind = Kind::typed;
  std::string content;
};

auto is_path(std::string_view text) -> bool;

/// Fails on what looks like the name of a file that is not there, rather than take it for text.
auto load_value(std::string_view text) -> Result<InferValue>;

/// The value in the type and rank of `input`, as far as that is safe. The server judges the rest.
auto to_tensor(const InferValue& value, const client::TensorMetadata& input) -> Result<Tensor>;

}  // namespace portico::cli
