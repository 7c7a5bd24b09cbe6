#pragma once

// What the routes that send texts to a model have in common: the model is named in the body, and tokens are counted.

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "serving/api.h"
#include "tensor/json_reader.h"
#include "transport/router.h"

namespace portico::openai {

/// What is particular to one request of a route. Its functions are called in this order.
class TextCall {
 public:
  virtual ~TextCall() = default;

  /// Gets every field but "model" and "truncate". What it keeps is charged to the request's lease.
  virtual auto read_field(std::string_view key, json::Value& value) -> Result<void> = 0;

  /// Gives the request its inputs, and names the one output that the reply is made from.
  virtual auto fill(Request& request, const ModelVersion& model) -> Result<void> = 0;

  /// Appends the reply's own fields, with no comma around them.
  virtual auto append_fields(std::string& reply, const Tensor& output) const -> Result<void> = 0;
};

struct TextRoute {
  const Endpoint& endpoint;
  bool (*suits)(const ModelVersion& model);
  std::string_view purpose;      ///< As in "it cannot make embeddings".
  std::string_view requirement;  ///< What a model that suits has.

  /// The call uses the lease only until it has filled the request.
  std::unique_ptr<TextCall> (*begin)(Lease& lease);
};

extern const TextRoute embeddings_route;
extern const TextRoute rerank_route;

void add_text_route(transport::Router& router, const ServingApi& api, std::string path, const TextRoute& route);

auto read_flag(json::Value& value, std::string_view key) -> Result<bool>;

/// An integer of 1 or more.
auto read_count(json::Value& value, std::string_view key) -> Result<std::size_t>;

}  // namespace portico::openai
