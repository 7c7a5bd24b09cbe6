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
  const bool is_small = split->description_size + split->id.size() <= largest_decoded_on_loop &&
                        message.bytes.view.size() <= largest_checked_on_loop;

  const Bytes bytes = message.bytes.view;
  auto decode_and_submit = [&services, is_small, arrival, message = std::move(message),
                            split = *std::move(split)](Replier& own) mutable {
    const transport::GrpcCall& call = own.call;
    if (call.cancellation().stop_requested()) return;
    Inference inference{.request = {.deadline = call.deadline(),
                                    .cancellation = call.cancellation(),
                                    .caller_loop = is_small ? &call.loop() : nullptr,
                                    .arrival = arrival}};
    if (const auto decoded = decode_grpc(message, split, services, call.caller(), inference); !decoded) {
      message.lease.release();
      own.refuse(inference.form.id, decoded.error());
      return;
    }
    if (inference.model->default_signature().streams) inference.form.takes_stream = own.begin_stream();
    submit(inference, std::move(message.lease), services.workers,
           [own = std::move(own)](const ModelVersion& model, const ReplyForm& form, const Result<Response>& reply) {
             reply ? own.answer(model, form, *reply) : own.refuse(form.id, reply.error());
           });
  };
  if (is_small) {
    decode_and_submit(replier);
    return;
  }
  const RequestLabel label = label_of(bytes);
  const auto queued = queue_for_decoding(
      services, replier.call.caller(), {label.model, bytes.size(), arrival}, replier.call.cancellation(),
      [replier, decode_and_submit = std::move(decode_and_submit)] mutable { decode_and_submit(replier); });
  if (!queued) replier.refuse(label.id, queued.error());
}

auto open_inference_stream(const Services& services, const transport::Headers& metadata, transport::GrpcCall call)
    -> std::unique_ptr<transport::GrpcReader>;

}  // namespace portico::kserve
