#include "capi/response.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "capi/error.h"
#include "capi/types.h"
#include "serving/leased_tensor.h"
#include "tensor/strings.h"

using namespace portico;
using namespace portico::capi;

portico_tensor::portico_tensor(NamedTensor&& output) : NamedTensor{std::move(output)} {
  if (tensor.type == DType::bytes) strings = strings_of(tensor);
}

portico_response::portico_response(std::int64_t answering_version, Response&& response) : version{answering_version} {
  drop_leases(response.outputs);
  outputs.reserve(response.outputs.size());
  for (NamedTensor& output : response.outputs) outputs.emplace_back(std::move(output));
}

auto portico_response_version(const portico_response* response) -> int64_t { return response ? response->version : 0; }

auto portico_response_output_count(const portico_response* response) -> size_t {
  return response ? response->outputs.size() : 0;
}

auto portico_response_output(const portico_response* response, size_t position, const portico_tensor** tensor)
    -> portico_error* {
  return guarded([&] -> Outcome<> {
    PORTICO_REQUIRE_PLACE(tensor);
    PORTICO_REQUIRE(response);
    PORTICO_TRY(check_position(position, response->outputs.size(), "outputs"));
    *tensor = &response->outputs[position];
    return {};
  });
}

auto portico_response_find_output(const portico_response* response, const char* name, const portico_tensor** tensor)
    -> portico_error* {
  return guarded([&] -> Outcome<> {
    PORTICO_REQUIRE_PLACE(tensor);
    PORTICO_REQUIRE(response);
    PORTICO_REQUIRE(name);
    const auto* found = std::ranges::find(response->outputs, std::string_view{name}, &NamedTensor::name);
    if (found == response->outputs.end()) {
      return fail(Errc::not_found, "the response has no output {}; its outputs are {}", quote(name),
                  quote_all(response->outputs, &NamedTensor::name));
    }
    *tensor = found;
    return {};
  });
}

void portico_response_free(portico_response* response) { delete response; }

auto portico_tensor_name(const portico_tensor* tensor) -> const char* { return tensor ? tensor->name.c_str() : ""; }

auto portico_tensor_type(const portico_tensor* tensor) -> portico_type {
  return tensor ? public_type(tensor->tensor.type) : PORTICO_TYPE_NONE;
}

auto portico_tensor_rank(const portico_tensor* tensor) -> size_t { return tensor ? tensor->tensor.shape.size() : 0; }

auto portico_tensor_shape(const portico_tensor* tensor) -> const int64_t* {
  return tensor ? tensor->tensor.shape.data() : nullptr;
}

auto portico_tensor_data(const portico_tensor* tensor) -> const void* {
  return tensor ? tensor->tensor.data.view.data() : nullptr;
}

auto portico_tensor_size(const portico_tensor* tensor) -> size_t {
  return tensor ? tensor->tensor.data.view.size() : 0;
}

auto portico_tensor_count(const portico_tensor* tensor) -> size_t { return tensor ? tensor->tensor.count() : 0; }

auto portico_tensor_string(const portico_tensor* tensor, size_t position, const char** element, size_t* size)
    -> portico_error* {
  return guarded([&] -> Outcome<> {
    PORTICO_REQUIRE_PLACE(element);
    PORTICO_REQUIRE(size);
    PORTICO_REQUIRE(tensor);
    if (tensor->tensor.type != DType::bytes) {
      return invalid("output {} is {}, not BYTES; read it with portico_tensor_data", quote(tensor->name),
                     name_of(tensor->tensor.type));
    }
    PORTICO_TRY(check_position(position, tensor->strings.size(), "elements"));
    *element = tensor->strings[position].data();
    *size = tensor->strings[position].size();
    return {};
  });
}
