#pragma once

// Examples as the bodies of requests, for the document and for the command that is printed at start.

#include <string_view>

#include <boost/json/object.hpp>

#include "serving/example.h"

namespace portico::openapi {

enum class Zeros {
  spelled_out,
  binary,  ///< They are to follow the JSON.
};

/// For /v2/models/NAME/infer.
auto infer_body(const Example& example, Zeros zeros = Zeros::spelled_out) -> boost::json::object;

/// For /v1/models/NAME:predict.
auto predict_body(const Example& example) -> boost::json::object;

auto embeddings_body(std::string_view model) -> boost::json::object;
auto rerank_body(std::string_view model) -> boost::json::object;

}  // namespace portico::openapi
