#include <deque>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "protocols/kserve/grpc_inference.h"

namespace portico::kserve {
namespace {

using transport::GrpcCall;
using transport::GrpcFrame;

// A stream takes no more while this much is unanswered, so a fast sender is slowed down instead of refused.
constexpr std::size_t most_unanswered = 64;
constexpr std::size_t most_unanswered_bytes = 4UZ << 20;

/// ModelStreamInfer. Requests run side by side, and are answered in the order that they came. Those to a model that
/// streams leave that line, and each of their responses goes as it comes.
class InferenceStream final : public transport::GrpcReader {
 public:
  InferenceStream(const Services& services, GrpcCall call, bool errors_end_call)
      : services_{services}, call_{std::move(call)}, errors_end_call_{errors_end_call} {}

  auto ready() const -> bool override {
    return !ending_ && slots_.size() + open_streams_ < most_unanswered && unanswered_bytes_ < most_unanswered_bytes;
  }

  void on_message(transport::Payload message) override {
    Slot& slot = slots_.emplace_back(message.bytes.view.size(), Lease{message.lease.budget()});
    unanswered_bytes_ += slot.request_size;
    infer(services_, std::move(message), Replier{call_, this, &slot, slot.request_size, errors_end_call_});
  }

  void on_room() override { receipts_.clear(); }
  void on_end() override { end_with({}); }
  void on_drain() override { end_with(transport::server_stopping()); }

 private:
  struct Slot {
    std::size_t request_size;
    Lease reply_lease;
    std::optional<Result<GrpcFrame>> reply;
    bool has_left = false;
  };

  /// Encodes on whichever thread the answer comes, and hands the result to the stream on its loop.
  struct Replier {
    GrpcCall call;
    InferenceStream* stream;
    Slot* slot;  ///< Null once the request has left the line.
    std::size_t request_size;
    bool errors_end_call;

    auto path() const -> transport::ReturnPath<InferenceStream> { return {call.loop(), *stream, call.cancellation()}; }

    auto begin_stream() -> bool {
      path().dispatch([place = std::exchange(slot, nullptr)](InferenceStream& self) {
        place->has_left = true;
        ++self.open_streams_;
        self.send_replies();
      });
      return true;
    }
    void answer(const ModelVersion& model, const ReplyForm& form, const Response& response) const {
      if (form.is_silent) {
        hand_over(std::nullopt);
      } else if (GrpcFrame frame = call.frame(encode_streamed(model, form, response)); response.last || slot) {
        hand_over(std::move(frame));
      } else {
        path().dispatch([frame = std::move(frame), receipt = response.receipt](InferenceStream& self) mutable {
          self.receipts_.push_back(std::move(receipt));
          self.call_.send(std::move(frame));
        });
      }
    }
    void refuse(std::string_view id, const Error& error) const {
      hand_over(errors_end_call ? Result<GrpcFrame>{Failure{error}} : call.frame(encode_streamed(id, error)));
    }
    void hand_over(std::optional<Result<GrpcFrame>> reply) const {
      path().dispatch([place = slot, size = request_size, reply = std::move(reply)](InferenceStream& self) mutable {
        if (place) {
          if (*reply) place->reply_lease.force((*reply)->message.size());
          place->reply = std::move(reply);
        } else {
          --self.open_streams_;
          self.send_last(std::move(reply), size);
        }
        self.send_replies();
      });
    }
  };

  void end_with(Result<void> status) {
    if (!ending_) ending_ = std::move(status);
    send_replies();
  }

  void send_last(std::optional<Result<GrpcFrame>> reply, std::size_t request_size) {
    unanswered_bytes_ -= request_size;
    if (!reply) {
      resume_reading();
    } else if (*reply) {
      call_.send(**std::move(reply));
    } else {
      call_.finish(Failure{reply->error()});
    }
  }

  void send_replies() {
    for (; !slots_.empty() && (slots_.front().reply || slots_.front().has_left); slots_.pop_front()) {
      if (Slot& slot = slots_.front(); slot.reply) send_last(std::move(slot.reply), slot.request_size);
    }
    if (slots_.empty() && open_streams_ == 0 && ending_) call_.finish(*ending_);
  }

  const Services& services_;
  GrpcCall call_;
  bool errors_end_call_;
  std::deque<Slot> slots_;  // Its elements stay in place as it grows.
  std::size_t open_streams_ = 0;
  std::vector<std::shared_ptr<const void>> receipts_;  // Of responses that the client is behind with.
  std::size_t unanswered_bytes_ = 0;
  std::optional<Result<void>> ending_;
};

}  // namespace

auto open_inference_stream(const Services& services, const transport::Headers& metadata, GrpcCall call)
    -> std::unique_ptr<transport::GrpcReader> {
  return std::make_unique<InferenceStream>(services, std::move(call), metadata.find("triton_grpc_error") == "true");
}

}  // namespace portico::kserve
