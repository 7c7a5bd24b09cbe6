#include <algorithm>
#include <cstdint>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "capi/ovms/server.h"
#include "capi/ovms/status.h"
#include "capi/ovms/types.h"

struct OVMS_ServableMetadata_ {
  struct Tensor {
    std::string name;
    OVMS_DataType type;
    std::vector<std::int64_t> least;
    std::vector<std::int64_t> most;
  };

  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
};

using namespace portico::ovms_api;

namespace {

using Tensor = OVMS_ServableMetadata::Tensor;

constexpr std::int64_t any_size = -1;

auto ovms_state(portico_state state) -> OVMS_ServableState {
  // clang-format off
  switch (state) {
    case PORTICO_STATE_LOADING:   return OVMS_STATE_LOADING;
    case PORTICO_STATE_SERVING:   return OVMS_STATE_AVAILABLE;
    case PORTICO_STATE_UNLOADING: return OVMS_STATE_UNLOADING;
    case PORTICO_STATE_UNLOADED:  return OVMS_STATE_RETIRED;
    case PORTICO_STATE_FAILED:    return OVMS_STATE_LOADING_FAILED;
    case PORTICO_STATE_NONE:
    case PORTICO_STATE_MAX_ENUM:  break;
  }
  // clang-format on
  return OVMS_STATE_BEGIN;
}

auto describe(const portico_spec* spec) -> Tensor {
  Tensor tensor{portico_spec_name(spec), ovms_type(portico_spec_type(spec))};
  // The API has no way to say that the rank is free.
  if (!portico_spec_has_shape(spec)) tensor.least = tensor.most = {any_size};
  for (std::size_t axis = 0; axis < portico_spec_rank(spec); ++axis) {
    std::int64_t& least = tensor.least.emplace_back();
    std::int64_t& most = tensor.most.emplace_back();
    check(portico_spec_range(spec, axis, &least, &most));
    if (most == std::numeric_limits<std::int64_t>::max()) most = any_size;
    if (most == any_size && least == 0) least = any_size;
  }
  return tensor;
}

auto describe_all(const portico_metadata* metadata, auto count, auto read) -> std::vector<Tensor> {
  std::vector<Tensor> tensors;
  for (std::size_t position = 0; position < count(metadata); ++position) {
    const portico_spec* spec = nullptr;
    check(read(metadata, position, &spec));
    tensors.push_back(describe(spec));
  }
  std::ranges::sort(tensors, {}, &Tensor::name);
  return tensors;
}

void give(Tensor& tensor, const char** name, OVMS_DataType* type, size_t* rank, int64_t** least, int64_t** most) {
  *OVMS_REQUIRED(name) = tensor.name.c_str();
  *OVMS_REQUIRED(type) = tensor.type;
  *OVMS_REQUIRED(rank) = tensor.least.size();
  *OVMS_REQUIRED(least) = tensor.least.data();
  *OVMS_REQUIRED(most) = tensor.most.data();
}

}  // namespace

auto OVMS_GetServableState(OVMS_Server* server, const char* name, int64_t version, OVMS_ServableState* state)
    -> OVMS_Status* {
  return guarded([&] {
    portico_state native{};
    check(portico_server_state(OVMS_REQUIRED(server)->running().get(), OVMS_REQUIRED(name),
                               version_text(version).c_str(), &native));
    *OVMS_REQUIRED(state) = ovms_state(native);
  });
}

auto OVMS_GetServableMetadata(OVMS_Server* server, const char* name, int64_t version, OVMS_ServableMetadata** metadata)
    -> OVMS_Status* {
  return guarded([&] {
    OVMS_REQUIRED(metadata);
    Owned<portico_metadata, portico_metadata_free> native;
    check(portico_server_metadata(OVMS_REQUIRED(server)->running().get(), OVMS_REQUIRED(name),
                                  version_text(version).c_str(), std::out_ptr(native)));
    *metadata =
        new OVMS_ServableMetadata{describe_all(native.get(), portico_metadata_input_count, portico_metadata_input),
                                  describe_all(native.get(), portico_metadata_output_count, portico_metadata_output)};
  });
}

auto OVMS_ServableMetadataInputCount(OVMS_ServableMetadata* metadata, uint32_t* count) -> OVMS_Status* {
  return guarded([&] { *OVMS_REQUIRED(count) = OVMS_REQUIRED(metadata)->inputs.size(); });
}

auto OVMS_ServableMetadataOutputCount(OVMS_ServableMetadata* metadata, uint32_t* count) -> OVMS_Status* {
  return guarded([&] { *OVMS_REQUIRED(count) = OVMS_REQUIRED(metadata)->outputs.size(); });
}

auto OVMS_ServableMetadataInput(OVMS_ServableMetadata* metadata, uint32_t position, const char** name,
                                OVMS_DataType* type, size_t* rank, int64_t** least, int64_t** most) -> OVMS_Status* {
  return guarded(
      [&] { give(item_at(OVMS_REQUIRED(metadata)->inputs, position, "inputs"), name, type, rank, least, most); });
}

auto OVMS_ServableMetadataOutput(OVMS_ServableMetadata* metadata, uint32_t position, const char** name,
                                 OVMS_DataType* type, size_t* rank, int64_t** least, int64_t** most) -> OVMS_Status* {
  return guarded(
      [&] { give(item_at(OVMS_REQUIRED(metadata)->outputs, position, "outputs"), name, type, rank, least, most); });
}

auto OVMS_ServableMetadataInfo(OVMS_ServableMetadata* /*metadata*/, const void** /*info*/) -> OVMS_Status* {
  return guarded([] {
    refuse(PORTICO_UNSUPPORTED, "a model's runtime information is not offered; read it from its file with OpenVINO");
  });
}

void OVMS_ServableMetadataDelete(OVMS_ServableMetadata* metadata) { delete metadata; }
