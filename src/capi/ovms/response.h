#pragma once

#include <string>
#include <vector>

#include "capi/ovms/request.h"
#include "capi/ovms/status.h"

struct OVMS_InferenceResponse_ {
  using Native = portico::ovms_api::Owned<portico_response, portico_response_free>;

  struct Output {
    const portico_tensor* tensor = nullptr;
    std::vector<std::string> strings;
  };

  /// Refuses outputs that are not as `declared` says.
  OVMS_InferenceResponse_(Native answer, const portico::ovms_api::BoundTensors& declared);

  Native native;
  std::vector<Output> outputs;  ///< By name.
};
