#pragma once

#include <utility>

#include "protocols/kserve/grpc_codec.h"
#include "protocols/kserve/services.h"
#include "transport/grpc_call.h"
#include "transport/headers.h"

namespace portico::kserve {

inline constexpr Endpoint grpc_infer{"KServe", "gRPC", "ModelInfer"};

/// Decodes a ModelInferRequest, on a worker if it is large, and submits it. Unless the call is cancelled first, exactly
/// one of `replier.answer(model, form, response)` and `replier.refuse(id, error)` follows, on any thread.
/// `replier.call` is the call that the message came on. If the model streams, `replier.begin_stream()` comes first and
/// says whether it takes that; then answers that are not the last may come before the one.
template <class Replier>
void infer(const Services& services, transport::Payload message, Replier replier) {
  const Arrival arrival = services.arrival_at(grpc_infer);
  auto split = split_request(message.bytes.view);
  if (!split) {
    replier.refuse({}, split.error());
    return;
  }
  const bool is_small =
      split->described_size <= largest_decoded_on_loop && message.bytes.view.size() <= largest_checked_on_loop;

  auto decode_and_submit = [&services, is_small, arrival, message = std::move(message), split = *std::move(split),
                            replier = std::move(replier)] mutable {
    const transport::GrpcCall& call = replier.call;
    if (call.cancellation().stop_requested()) return;
    Inference inference{.request = {.deadline = call.deadline(),
                                    .cancellation = call.cancellation(),
                                    .caller_loop = is_small ? &call.loop() : nullptr,
                                    .arrival = arrival}};
    if (const auto decoded = decode_grpc(message, split, services, call.caller(), inference); !decoded) {
      replier.refuse(inference.form.id, decoded.error());
      return;
    }
    if (inference.model->default_signature().streams) inference.form.takes_stream = replier.begin_stream();
    submit(inference, std::move(message.lease), services.workers,
           [own = std::move(replier)](const ModelVersion& model, const ReplyForm& form, const Result<Response>& reply) {
             reply ? own.answer(model, form, *reply) : own.refuse(form.id, reply.error());
           });
  };
  if (is_small) {
    decode_and_submit();
  } else {
    services.workers.post(std::move(decode_and_submit));
  }
}

auto open_inference_stream(const Services& services, const transport::Headers& metadata, transport::GrpcCall call)
    -> std::unique_ptr<transport::GrpcReader>;

}  // namespace portico::kserve
