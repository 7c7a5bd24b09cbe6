#include "capi/request.h"

#include <algorithm>
#include <span>
#include <string_view>
#include <utility>

#include "base/text.h"
#include "capi/error.h"
#include "capi/types.h"
#include "tensor/strings.h"

namespace portico::capi {
namespace {

using Input = portico_request::Input;

auto about_input(std::string_view name, const Error& error) -> Error { return error.within("input " + quote(name)); }

template <class Item>
void replace_or_add(std::vector<Item>& items, Item item) {
  if (const auto old = std::ranges::find(items, item.name, &Item::name); old != items.end()) {
    *old = std::move(item);
  } else {
    items.push_back(std::move(item));
  }
}

auto read_shape(const std::int64_t* shape, std::size_t rank) -> Result<Shape> {
  if (rank > 0) PORTICO_REQUIRE(shape);
  const ShapeView sizes{shape, rank};
  PORTICO_TRY(checked_element_count(sizes));  // Which looks at the rank before the sizes.
  return Shape(sizes.begin(), sizes.end());
}

auto borrow_input(const char* name, portico_type type, Result<Shape> shape, const void* data, std::size_t size)
    -> Result<Input> {
  if (size > 0) PORTICO_REQUIRE(data);
  Input input{.name = name, .data = {Bytes{static_cast<const std::byte*>(data), size}}};
  PORTICO_ASSIGN(input.type, dtype_of(type));
  PORTICO_ASSIGN(input.shape, std::move(shape));
  const std::size_t expected = element_count(input.shape) * width_of(input.type);
  if (input.type == DType::bytes || size == expected) return input;
  return invalid("got {} bytes, expected {} for {} {}", size, expected, name_of(input.type), describe(input.shape));
}

auto copy_strings(const char* name, Result<Shape> read, const char* const* elements, const std::size_t* sizes,
                  std::size_t count) -> Result<Input> {
  if (count > 0) PORTICO_REQUIRE(elements);
  PORTICO_ASSIGN(Shape shape, std::move(read));
  if (count != element_count(shape)) {
    return invalid("got {} elements, expected {} for shape {}", count, element_count(shape), describe(shape));
  }
  StringTensorBuilder builder;
  for (std::size_t index = 0; index < count; ++index) {
    if (!elements[index] && (!sizes || sizes[index] > 0)) return invalid("element {} is null", index);
    const auto element = sizes ? std::string_view{elements[index], sizes[index]} : std::string_view{elements[index]};
    if (!std::in_range<std::uint32_t>(element.size())) {
      return fail(Errc::too_large, "element {} has {} bytes, expected under 4 GiB", index, element.size());
    }
    builder.append(element);
  }
  Tensor tensor = std::move(builder).finish(std::move(shape));
  return Input{name, tensor.type, std::move(tensor.shape), std::move(tensor.data)};
}

auto store(portico_request& request, std::string_view name, Result<Input> input) -> Outcome<> {
  if (!input) return Failure{about_input(name, input.error())};
  replace_or_add(request.inputs, *std::move(input));
  return {};
}

template <class Value>
auto set_parameter(portico_request* request, const char* name, Value value) -> Outcome<> {
  PORTICO_REQUIRE(request);
  PORTICO_REQUIRE(name);
  replace_or_add(request->parameters, {name, std::move(value)});
  return {};
}

}  // namespace
}  // namespace portico::capi

using namespace portico;
using namespace portico::capi;

auto portico_request::snapshot() const -> Result<Request> {
  Result<Request> request{std::in_place};
  request->parameters = parameters;
  request->priority = priority;
  if (timeout) request->deadline = deadline_in(*timeout);
  request->inputs.reserve(inputs.size());
  for (const auto& [name, type, shape, data] : inputs) {
    auto tensor = Tensor::from_bytes(type, shape, data);
    if (!tensor) return Failure{about_input(name, tensor.error())};
    request->inputs.emplace_back(name, *std::move(tensor));
  }
  return request;
}

auto portico_request_new(const char* model, const char* version, portico_request** request) -> portico_error* {
  return guarded([&] -> Outcome<> {
    PORTICO_REQUIRE_PLACE(request);
    PORTICO_REQUIRE(model);
    *request = new portico_request{model, version ? version : ""};
    return {};
  });
}

auto portico_request_set_input(portico_request* request, const char* name, portico_type type, const int64_t* shape,
                               size_t rank, const void* data, size_t size) -> portico_error* {
  return guarded([&] -> Outcome<> {
    PORTICO_REQUIRE(request);
    PORTICO_REQUIRE(name);
    return store(*request, name, borrow_input(name, type, read_shape(shape, rank), data, size));
  });
}

auto portico_request_set_strings(portico_request* request, const char* name, const int64_t* shape, size_t rank,
                                 const char* const* elements, const size_t* sizes, size_t count) -> portico_error* {
  return guarded([&] -> Outcome<> {
    PORTICO_REQUIRE(request);
    PORTICO_REQUIRE(name);
    return store(*request, name, copy_strings(name, read_shape(shape, rank), elements, sizes, count));
  });
}

auto portico_request_select_output(portico_request* request, const char* name) -> portico_error* {
  return guarded([&] -> Outcome<> {
    PORTICO_REQUIRE(request);
    PORTICO_REQUIRE(name);
    if (!std::ranges::contains(request->selected, std::string_view{name})) request->selected.emplace_back(name);
    return {};
  });
}

auto portico_request_set_output_buffer(portico_request* request, const char* name, void* buffer, size_t capacity)
    -> portico_error* {
  return guarded([&] -> Outcome<> {
    PORTICO_REQUIRE(request);
    PORTICO_REQUIRE(name);
    if (capacity > 0) PORTICO_REQUIRE(buffer);
    if (buffer) {
      replace_or_add(request->buffers, {name, {static_cast<std::byte*>(buffer), capacity}});
    } else {
      std::erase_if(request->buffers, [name](const auto& old) { return old.name == name; });
    }
    return {};
  });
}

auto portico_request_set_bool_parameter(portico_request* request, const char* name, bool value) -> portico_error* {
  return guarded([&] { return set_parameter(request, name, value); });
}

auto portico_request_set_int_parameter(portico_request* request, const char* name, int64_t value) -> portico_error* {
  return guarded([&] { return set_parameter(request, name, value); });
}

auto portico_request_set_double_parameter(portico_request* request, const char* name, double value) -> portico_error* {
  return guarded([&] { return set_parameter(request, name, value); });
}

auto portico_request_set_text_parameter(portico_request* request, const char* name, const char* value)
    -> portico_error* {
  return guarded([&] -> Outcome<> {
    PORTICO_REQUIRE(value);
    return set_parameter(request, name, std::string{value});
  });
}

auto portico_request_set_priority(portico_request* request, uint64_t priority) -> portico_error* {
  return guarded([&] -> Outcome<> {
    PORTICO_REQUIRE(request);
    request->priority = priority;
    return {};
  });
}

auto portico_request_set_timeout(portico_request* request, double seconds) -> portico_error* {
  return guarded([&] -> Outcome<> {
    PORTICO_REQUIRE(request);
    PORTICO_TRY(check_seconds(seconds));
    request->timeout.emplace(seconds);
    return {};
  });
}

auto portico_request_clear(portico_request* request) -> portico_error* {
  return guarded([&] -> Outcome<> {
    PORTICO_REQUIRE(request);
    *request = {std::move(request->model), std::move(request->version)};
    return {};
  });
}

void portico_request_free(portico_request* request) { delete request; }
