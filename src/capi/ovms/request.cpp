#include "capi/ovms/request.h"

#include <optional>
#include <span>
#include <utility>

#include "capi/ovms/server.h"
#include "capi/ovms/types.h"

using namespace portico::ovms_api;

namespace {

constexpr std::size_t max_rank = 32;

/// A request's inputs or its outputs.
struct Side {
  BoundTensors& tensors;
  std::string_view kind;

  void add(const char* name, OVMS_DataType type, const std::int64_t* shape, std::size_t rank) const {
    if (rank > 0) OVMS_REQUIRED(shape);
    if (rank > max_rank)
      refuse(PORTICO_INVALID_ARGUMENT, "the shape has {} dimensions; the limit is {}", rank, max_rank);
    if (!tensors.emplace(OVMS_REQUIRED(name), BoundTensor{native_type(type), {shape, shape + rank}}).second) {
      refuse(PORTICO_INVALID_ARGUMENT, "{} {} has been added already; first remove it", kind, quote(name));
    }
  }

  auto find(const char* name) const -> BoundTensors::iterator {
    if (const auto found = tensors.find(OVMS_REQUIRED(name)); found != tensors.end()) return found;
    refuse(PORTICO_NOT_FOUND, "{} {} has not been added to the request", kind, quote(name));
  }

  void bind(const char* name, const void* data, std::size_t size, unsigned buffer_type, std::uint32_t device) const {
    BoundTensor& tensor = find(name)->second;
    if (buffer_type != OVMS_BUFFERTYPE_CPU) {
      refuse(PORTICO_UNSUPPORTED,
             "{} {} has buffer type {}, but device memory is not offered; copy it to an OVMS_BUFFERTYPE_CPU buffer",
             kind, quote(name), buffer_type);
    }
    if (device != 0) {
      refuse(PORTICO_INVALID_ARGUMENT, "{} {} names device {}, expected 0 for a CPU buffer", kind, quote(name), device);
    }
    if (tensor.data) refuse(PORTICO_INVALID_ARGUMENT, "{} {} has data already; first remove that", kind, quote(name));
    tensor.data = OVMS_REQUIRED(data);
    tensor.size = size;
  }

  void unbind(const char* name) const {
    if (std::exchange(find(name)->second.data, nullptr) == nullptr) {
      refuse(PORTICO_NOT_FOUND, "{} {} has no data to remove", kind, quote(name));
    }
  }

  void remove(const char* name) const { tensors.erase(find(name)); }
};

auto inputs_of(OVMS_InferenceRequest* request) -> Side { return {OVMS_REQUIRED(request)->inputs, "input"}; }
auto outputs_of(OVMS_InferenceRequest* request) -> Side { return {OVMS_REQUIRED(request)->outputs, "output"}; }

/// Nothing if a dimension is negative, or the size overflows.
auto size_of(const BoundTensor& tensor) -> std::optional<std::size_t> {
  std::size_t size = tensor.type == PORTICO_TYPE_BYTES ? sizeof(std::string) : portico_type_size(tensor.type);
  for (const std::int64_t dimension : tensor.shape) {
    if (dimension < 0 || __builtin_mul_overflow(size, dimension, &size)) return std::nullopt;
  }
  return size;
}

void check_data(std::string_view kind, std::string_view name, const BoundTensor& tensor) {
  if (!tensor.data)
    refuse(PORTICO_INVALID_ARGUMENT, "{0} {1} has no data; set it, or remove the {0}", kind, quote(name));
  const auto expected = size_of(tensor);
  if (!expected) {
    refuse(PORTICO_INVALID_ARGUMENT, "{} {} has shape {}, which no tensor can have", kind, quote(name), tensor.shape);
  }
  if (tensor.size != expected) {
    refuse(PORTICO_INVALID_ARGUMENT, "{} {} has {} bytes, expected {} for {} {}", kind, quote(name), tensor.size,
           *expected, tensor.type == PORTICO_TYPE_BYTES ? "std::string" : portico_type_name(tensor.type), tensor.shape);
  }
}

void set_strings(portico_request* native, const std::string& name, const BoundTensor& input) {
  std::vector<const char*> elements;
  std::vector<std::size_t> sizes;
  for (const auto& text : std::span{static_cast<const std::string*>(input.data), input.size / sizeof(std::string)}) {
    elements.push_back(text.data());
    sizes.push_back(text.size());
  }
  check(portico_request_set_strings(native, name.c_str(), input.shape.data(), input.shape.size(), elements.data(),
                                    sizes.data(), sizes.size()));
}

}  // namespace

auto OVMS_InferenceRequest_::translate() const -> NativeRequest {
  NativeRequest native;
  check(portico_request_new(model.c_str(), version.c_str(), std::out_ptr(native)));
  for (const auto& [name, input] : inputs) {
    check_data("input", name, input);
    if (input.type == PORTICO_TYPE_BYTES) {
      set_strings(native.get(), name, input);
    } else {
      check(portico_request_set_input(native.get(), name.c_str(), input.type, input.shape.data(), input.shape.size(),
                                      input.data, input.size));
    }
  }
  for (const auto& [name, output] : outputs) {
    check_data("output", name, output);
    check(portico_request_set_output_buffer(native.get(), name.c_str(), const_cast<void*>(output.data), output.size));
  }
  return native;
}

auto OVMS_InferenceRequestNew(OVMS_InferenceRequest** request, OVMS_Server* server, const char* name, int64_t version)
    -> OVMS_Status* {
  return guarded([&] {
    OVMS_REQUIRED(request);
    OVMS_REQUIRED(server);
    *request = new OVMS_InferenceRequest{OVMS_REQUIRED(name), version_text(version)};
  });
}

void OVMS_InferenceRequestDelete(OVMS_InferenceRequest* request) { delete request; }

auto OVMS_InferenceRequestAddInput(OVMS_InferenceRequest* request, const char* name, OVMS_DataType type,
                                   const int64_t* shape, size_t rank) -> OVMS_Status* {
  return guarded([&] { inputs_of(request).add(name, type, shape, rank); });
}

auto OVMS_InferenceRequestInputSetData(OVMS_InferenceRequest* request, const char* name, const void* data, size_t size,
                                       OVMS_BufferType buffer_type, uint32_t device) -> OVMS_Status* {
  return guarded([&] { inputs_of(request).bind(name, data, size, buffer_type, device); });
}

auto OVMS_InferenceRequestInputRemoveData(OVMS_InferenceRequest* request, const char* name) -> OVMS_Status* {
  return guarded([&] { inputs_of(request).unbind(name); });
}

auto OVMS_InferenceRequestRemoveInput(OVMS_InferenceRequest* request, const char* name) -> OVMS_Status* {
  return guarded([&] { inputs_of(request).remove(name); });
}

auto OVMS_InferenceRequestAddOutput(OVMS_InferenceRequest* request, const char* name, OVMS_DataType type,
                                    const int64_t* shape, size_t rank) -> OVMS_Status* {
  return guarded([&] {
    if (type == OVMS_DATATYPE_STRING) {
      refuse(PORTICO_UNSUPPORTED,
             "a STRING output cannot go to a buffer; do not add it, and read it from the response");
    }
    outputs_of(request).add(name, type, shape, rank);
  });
}

auto OVMS_InferenceRequestOutputSetData(OVMS_InferenceRequest* request, const char* name, const void* data, size_t size,
                                        OVMS_BufferType buffer_type, uint32_t device) -> OVMS_Status* {
  return guarded([&] { outputs_of(request).bind(name, data, size, buffer_type, device); });
}

auto OVMS_InferenceRequestOutputRemoveData(OVMS_InferenceRequest* request, const char* name) -> OVMS_Status* {
  return guarded([&] { outputs_of(request).unbind(name); });
}

auto OVMS_InferenceRequestRemoveOutput(OVMS_InferenceRequest* request, const char* name) -> OVMS_Status* {
  return guarded([&] { outputs_of(request).remove(name); });
}

auto OVMS_InferenceRequestAddParameter(OVMS_InferenceRequest* request, const char* name, OVMS_DataType /*type*/,
                                       const void* data, size_t /*size*/) -> OVMS_Status* {
  return guarded([&] {
    OVMS_REQUIRED(data);
    if (!OVMS_REQUIRED(request)->parameters.emplace(OVMS_REQUIRED(name)).second) {
      refuse(PORTICO_INVALID_ARGUMENT, "parameter {} has been added already; first remove it", quote(name));
    }
  });
}

auto OVMS_InferenceRequestRemoveParameter(OVMS_InferenceRequest* request, const char* name) -> OVMS_Status* {
  return guarded([&] {
    if (OVMS_REQUIRED(request)->parameters.erase(OVMS_REQUIRED(name)) == 0) {
      refuse(PORTICO_NOT_FOUND, "parameter {} has not been added to the request", quote(name));
    }
  });
}

auto OVMS_InferenceRequestSetCompletionCallback(OVMS_InferenceRequest* request,
                                                OVMS_InferenceRequestCompletionCallback_t callback, void* user)
    -> OVMS_Status* {
  return guarded([&] {
    OVMS_REQUIRED(request)->callback = callback;
    request->user = user;
  });
}
