#include <deque>
#include <memory>
#include <optional>
#include <utility>

#include "protocols/kserve/grpc_inference.h"

namespace portico::kserve {
namespace {

using transport::GrpcCall;
using transport::GrpcFrame;

// A stream takes no more while this much is unanswered, so a fast sender is slowed down instead of refused.
constexpr std::size_t most_unanswered = 64;
constexpr std::size_t most_unanswered_bytes = 4UZ << 20;

/// ModelStreamInfer. Requests run side by side, and are answered in the order that they came.
class InferenceStream final : public transport::GrpcReader {
 public:
  InferenceStream(const Services& services, GrpcCall call, bool errors_end_call)
      : services_{services}, call_{std::move(call)}, errors_end_call_{errors_end_call} {}

  auto ready() const -> bool override {
    return !ending_ && slots_.size() < most_unanswered && unanswered_bytes_ < most_unanswered_bytes;
  }

  void on_message(transport::Payload message) override {
    Slot& slot = slots_.emplace_back(message.bytes.view.size(), Lease{message.lease.budget()});
    unanswered_bytes_ += slot.request_size;
    infer(services_, std::move(message), Replier{call_, this, &slot, errors_end_call_});
  }

  void on_end() override { end_with({}); }
  void on_drain() override { end_with(transport::server_stopping()); }

 private:
  struct Slot {
    std::size_t request_size;
    Lease reply_lease;
    std::optional<Result<GrpcFrame>> reply;
  };

  /// Encodes on whichever thread the answer comes, and hands the result to the stream on its loop.
  struct Replier {
    GrpcCall call;
    InferenceStream* stream;
    Slot* slot;
    bool errors_end_call;

    void answer(const ModelVersion& model, const ReplyForm& form, const Response& response) const {
      hand_over(call.frame(encode_streamed(model, form, response)));
    }
    void refuse(std::string_view id, const Error& error) const {
      hand_over(errors_end_call ? Result<GrpcFrame>{Failure{error}} : call.frame(encode_streamed(id, error)));
    }
    void hand_over(Result<GrpcFrame> reply) const {
      transport::ReturnPath{call.loop(), *stream, call.cancellation()}.dispatch(
          [place = slot, reply = std::move(reply)](InferenceStream& self) mutable {
            if (reply) place->reply_lease.force(reply->message.size());
            place->reply = std::move(reply);
            self.send_replies();
          });
    }
  };

  void end_with(Result<void> status) {
    if (!ending_) ending_ = std::move(status);
    send_replies();
  }

  void send_replies() {
    for (; !slots_.empty() && slots_.front().reply; slots_.pop_front()) {
      Slot& slot = slots_.front();
      unanswered_bytes_ -= slot.request_size;
      if (*slot.reply) {
        call_.send(**std::move(slot.reply));
      } else {
        call_.finish(Failure{slot.reply->error()});
      }
    }
    if (slots_.empty() && ending_) call_.finish(*ending_);
  }

  const Services& services_;
  GrpcCall call_;
  bool errors_end_call_;
  std::deque<Slot> slots_;  // Its elements stay in place as it grows.
  std::size_t unanswered_bytes_ = 0;
  std::optional<Result<void>> ending_;
};

}  // namespace

auto open_inference_stream(const Services& services, const transport::Headers& metadata, GrpcCall call)
    -> std::unique_ptr<transport::GrpcReader> {
  return std::make_unique<InferenceStream>(services, std::move(call), metadata.find("triton_grpc_error") == "true");
}

}  // namespace portico::kserve
