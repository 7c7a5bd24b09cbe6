#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "capi/ovms/status.h"

namespace portico::ovms_api {

struct BoundTensor {
  portico_type type;
  std::vector<std::int64_t> shape;
  const void* data = nullptr;
  std::size_t size = 0;
};

using BoundTensors = std::map<std::string, BoundTensor, std::less<>>;
using NativeRequest = Owned<portico_request, portico_request_free>;

}  // namespace portico::ovms_api

struct OVMS_InferenceRequest_ {
  std::string model;
  std::string version;
  portico::ovms_api::BoundTensors inputs;
  portico::ovms_api::BoundTensors outputs;
  std::set<std::string> parameters;
  OVMS_InferenceRequestCompletionCallback_t callback = nullptr;
  void* user = nullptr;

  auto translate() const -> portico::ovms_api::NativeRequest;
};
