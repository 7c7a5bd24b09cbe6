#include <memory>
#include <tuple>
#include <utility>

#include "capi/ovms/log.h"
#include "capi/ovms/request.h"
#include "capi/ovms/response.h"
#include "capi/ovms/server.h"

using namespace portico::ovms_api;

namespace {

/// What an asynchronous call needs of its request, which the host may delete meanwhile.
struct Pending {
  BoundTensors outputs;
  OVMS_InferenceRequestCompletionCallback_t callback;
  void* user;
};

void on_answer(void* user, portico_response* answer, portico_error* error) {
  const std::unique_ptr<Pending> pending{static_cast<Pending*>(user)};
  OVMS_InferenceResponse::Native native{answer};
  OVMS_InferenceResponse* response = nullptr;
  try {
    check(error);
    response = new OVMS_InferenceResponse{std::move(native), pending->outputs};
  } catch (const std::exception& failure) {
    log(OVMS_LOG_ERROR, std::format("an asynchronous call failed: {}", failure.what()));
  }
  pending->callback(response, response ? 0 : 1, pending->user);
}

}  // namespace

auto OVMS_Inference(OVMS_Server* server, OVMS_InferenceRequest* request, OVMS_InferenceResponse** response)
    -> OVMS_Status* {
  OVMS_InferenceResponse* made = nullptr;
  OVMS_Status* status = guarded([&] {
    *OVMS_REQUIRED(response) = nullptr;
    const NativeRequest native = OVMS_REQUIRED(request)->translate();
    OVMS_InferenceResponse::Native answer;
    check(portico_infer(OVMS_REQUIRED(server)->running().get(), native.get(), std::out_ptr(answer)));
    *response = made = new OVMS_InferenceResponse{std::move(answer), request->outputs};
  });
  if (request && request->callback) request->callback(made, made ? 0 : 1, request->user);
  return status;
}

auto OVMS_InferenceAsync(OVMS_Server* server, OVMS_InferenceRequest* request) -> OVMS_Status* {
  return guarded([&] {
    if (!OVMS_REQUIRED(request)->callback) {
      refuse(PORTICO_INVALID_ARGUMENT, "the request has no callback; call OVMS_InferenceRequestSetCompletionCallback");
    }
    const NativeRequest native = request->translate();
    auto pending = std::make_unique<Pending>(request->outputs, request->callback, request->user);
    check(portico_infer_async(OVMS_REQUIRED(server)->running().get(), native.get(), on_answer, pending.get(), nullptr));
    std::ignore = pending.release();  // It is the callback's now.
  });
}
