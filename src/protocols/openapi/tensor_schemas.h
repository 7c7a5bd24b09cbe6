#pragma once

// JSON Schemas for a model's tensors, in each of the forms that the routes give them.

#include <cstddef>
#include <span>
#include <string_view>

#include <boost/json/value.hpp>

#include "backend/signature.h"

namespace portico::openapi {

using boost::json::array;
using boost::json::object;

enum class Side { request, reply };

/// A schema among the document's components.
auto named_schema(std::string_view name) -> object;

auto object_of(object properties, array required = {}) -> object;
auto list_of(object items, SizeRange count = {}) -> object;

/// There must be at least one.
auto any_of(array schemas) -> object;

/// A list of `{"name", "datatype", "shape", "data"}`, each of which is one of `tensors`.
auto entries_schema(std::span<const TensorSpec> tensors, SizeRange count, Side side) -> object;

/// Nested arrays, without the first `skipped` axes.
auto nested_schema(const TensorSpec& tensor, std::size_t skipped, Side side) -> object;

}  // namespace portico::openapi
