#pragma once

#include "base/text.h"
#include "protocols/mindspore/mindspore.h"
#include "serving/decoding.h"

namespace portico::mindspore {

/// Every route holds a copy, and only lends it to its requests.
struct Services : ServingApi {
  Options options;
};

inline constexpr Endpoint grpc_predict{"MindSpore", "gRPC", "Predict"};
inline constexpr Endpoint rest_predict{"MindSpore", "REST", "Predict"};

void add_instance_grpc(transport::Router& router, const Services& services);
void add_instance_rest(transport::Router& router, const Services& services);
void add_positional_grpc(transport::Router& router, const Services& services);
void add_positional_rest(transport::Router& router, const Services& services);

inline auto about_input(const TensorSpec& input, const Error& error) -> Error {
  return error.within("input " + quote(input.name));
}

inline auto check_answers_once(const ModelVersion& model, const Signature& signature) -> Result<void> {
  if (!signature.streams) return {};
  return fail(Errc::unsupported, "model {} streams its responses, but this call takes one; use ModelStreamInfer",
              quote(model.spec.name));
}

}  // namespace portico::mindspore
