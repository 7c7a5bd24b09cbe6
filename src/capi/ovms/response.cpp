#include "capi/ovms/response.h"

#include <algorithm>
#include <functional>
#include <span>
#include <utility>

#include "capi/ovms/types.h"

using namespace portico::ovms_api;

namespace {

using Output = OVMS_InferenceResponse::Output;

auto name_of(const Output& output) -> std::string_view { return portico_tensor_name(output.tensor); }

/// An output whose size varies may be smaller than its buffer.
void check_declared(const portico_tensor* tensor, const BoundTensor& declared) {
  const std::span shape{portico_tensor_shape(tensor), portico_tensor_rank(tensor)};
  const portico_type type = portico_tensor_type(tensor);
  if (type == declared.type && std::ranges::equal(shape, declared.shape, std::less_equal{})) return;
  refuse(PORTICO_INVALID_ARGUMENT, "output {} is {} {}, but was added as {} {}", quote(portico_tensor_name(tensor)),
         portico_type_name(type), shape, portico_type_name(declared.type), declared.shape);
}

auto strings_of(const portico_tensor* tensor) -> std::vector<std::string> {
  std::vector<std::string> strings(portico_tensor_count(tensor));
  for (std::size_t position = 0; std::string& text : strings) {
    const char* element = nullptr;
    std::size_t size = 0;
    check(portico_tensor_string(tensor, position++, &element, &size));
    text.assign(element, size);
  }
  return strings;
}

}  // namespace

OVMS_InferenceResponse_::OVMS_InferenceResponse_(Native answer, const BoundTensors& declared)
    : native{std::move(answer)}, outputs(portico_response_output_count(native.get())) {
  for (std::size_t position = 0; Output& output : outputs) {
    check(portico_response_output(native.get(), position++, &output.tensor));
    if (const auto own = declared.find(name_of(output)); own != declared.end())
      check_declared(output.tensor, own->second);
    if (portico_tensor_type(output.tensor) == PORTICO_TYPE_BYTES) output.strings = strings_of(output.tensor);
  }
  std::ranges::sort(outputs, {}, name_of);
}

auto OVMS_InferenceResponseOutputCount(OVMS_InferenceResponse* response, uint32_t* count) -> OVMS_Status* {
  return guarded([&] { *OVMS_REQUIRED(count) = OVMS_REQUIRED(response)->outputs.size(); });
}

auto OVMS_InferenceResponseOutput(OVMS_InferenceResponse* response, uint32_t position, const char** name,
                                  OVMS_DataType* type, const int64_t** shape, size_t* rank, const void** data,
                                  size_t* size, OVMS_BufferType* buffer_type, uint32_t* device) -> OVMS_Status* {
  return guarded([&] {
    const auto& [tensor, strings] = item_at(OVMS_REQUIRED(response)->outputs, position, "outputs");
    const bool is_text = portico_tensor_type(tensor) == PORTICO_TYPE_BYTES;
    *OVMS_REQUIRED(name) = portico_tensor_name(tensor);
    *OVMS_REQUIRED(type) = ovms_type(portico_tensor_type(tensor));
    *OVMS_REQUIRED(shape) = portico_tensor_shape(tensor);
    *OVMS_REQUIRED(rank) = portico_tensor_rank(tensor);
    *OVMS_REQUIRED(data) = is_text ? strings.data() : portico_tensor_data(tensor);
    *OVMS_REQUIRED(size) = is_text ? std::span{strings}.size_bytes() : portico_tensor_size(tensor);
    *OVMS_REQUIRED(buffer_type) = OVMS_BUFFERTYPE_CPU;
    *OVMS_REQUIRED(device) = 0;
  });
}

auto OVMS_InferenceResponseParameterCount(OVMS_InferenceResponse* response, uint32_t* count) -> OVMS_Status* {
  return guarded([&] {
    OVMS_REQUIRED(response);
    *OVMS_REQUIRED(count) = 0;
  });
}

auto OVMS_InferenceResponseParameter(OVMS_InferenceResponse* response, uint32_t position, OVMS_DataType* /*type*/,
                                     const void** /*data*/) -> OVMS_Status* {
  return guarded([&] {
    OVMS_REQUIRED(response);
    refuse(PORTICO_NOT_FOUND, "there is no parameter at position {}; responses have none", position);
  });
}

void OVMS_InferenceResponseDelete(OVMS_InferenceResponse* response) { delete response; }
