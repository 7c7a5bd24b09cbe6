#pragma once

// The REST bodies of the Open Inference Protocol, from the client's side.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "client/connection.h"
#include "tensor/tensor.h"

namespace portico::client {

struct TensorMetadata {
  std::string name;
  DType type = DType::f32;
  Shape shape;
  std::size_t label_count = 0;
};

struct ModelMetadata {
  std::vector<TensorMetadata> inputs;
  std::vector<TensorMetadata> outputs;
};

struct Prediction {
  std::optional<std::string> label;
  std::int64_t index = 0;
  double score = 0;
};

/// The best classes of one row.
struct Ranking {
  Shape position;  ///< The row's index on each leading axis.
  std::vector<Prediction> predictions;
};

/// Outputs or, in answer to `?top=K`, rankings.
struct Reply {
  std::vector<NamedTensor> outputs;
  std::vector<Ranking> rankings;
};

struct Request {
  std::vector<NamedTensor> inputs;
  std::optional<std::string> output;  ///< By default, all of them.
  bool binary_outputs = true;
};

/// Inputs go as binary tensors.
auto encode_request(const Request& request) -> Body;

/// A request that someone wrote as JSON, with `output` in place of any outputs that it asks for.
auto with_output(std::string_view request, std::string_view output) -> Result<std::string>;

/// Whether a request written as JSON says which outputs it wants.
auto chooses_outputs(std::string_view request) -> Result<bool>;

auto decode_metadata(std::string_view text) -> Result<ModelMetadata>;
auto decode_reply(const Body& body) -> Result<Reply>;

/// The message in `{"error": ...}`, if the text is that.
auto decode_error(std::string_view text) -> std::optional<std::string>;

}  // namespace portico::client
