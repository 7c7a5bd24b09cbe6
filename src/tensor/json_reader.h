#pragma once

// Reading requests with simdjson's on-demand parser. A value of the wrong type is a `Result`. Broken syntax makes
// simdjson throw, and that ends in `read_document`.

#include <cstddef>
#include <functional>
#include <optional>
#include <string_view>

#include <simdjson.h>

#include "base/byte_budget.h"
#include "base/bytes.h"
#include "base/result.h"
#include "tensor/tensor.h"

namespace portico::json {

using Value = simdjson::ondemand::value;
using Object = simdjson::ondemand::object;
using Array = simdjson::ondemand::array;

inline constexpr int max_depth = 64;

/// Calls `read` with the object that is the whole of `text`, which must be readable for `Buffer::padding` past its
/// end. It is copied unless a zero byte follows it. Strings read from it last until `read` returns.
auto read_document(Bytes text, const std::function<Result<void>(Object&)>& read) -> Result<void>;

/// "{what} is {the value}, expected {expected}".
auto unexpected(Value& value, std::string_view what, std::string_view expected) -> Failure;

auto read_object(Value& value, std::string_view what) -> Result<Object>;
auto read_array(Value& value, std::string_view what) -> Result<Array>;
auto read_string(Value& value, std::string_view what) -> Result<std::string_view>;
auto read_shape(Value& value) -> Result<Shape>;

/// Calls `visit(key, value)` until it fails. A null counts as absent, as clients made from schemas expect.
template <class Visit>
auto for_each_field(Object& object, Visit visit) -> Result<void> {
  for (simdjson::ondemand::field field : object) {
    const std::string_view key = field.unescaped_key();
    if (!field.value().is_null().value()) PORTICO_TRY(visit(key, field.value()));
  }
  return {};
}

/// Calls `visit(element)` until it fails.
template <class Visit>
auto for_each_element(Value& value, std::string_view what, Visit visit) -> Result<void> {
  PORTICO_ASSIGN(Array array, read_array(value, what));
  for (Value element : array) PORTICO_TRY(visit(element));
  return {};
}

/// Searches an object from its start, for a string that has not been read yet.
auto find_string(Object& object, std::string_view key) -> std::optional<std::string_view>;

/// Passes over a value that is not needed, checking that it is JSON.
auto skip(Value& value) -> Result<void>;

/// Parses flat or nested elements straight into a tensor, which is charged to `lease`. `text_size` bounds how many
/// elements there can be, so that a shape cannot claim memory that the text does not fill.
auto read_tensor(Value& data, DType type, Shape shape, std::size_t text_size, Lease& lease) -> Result<Tensor>;

}  // namespace portico::json
