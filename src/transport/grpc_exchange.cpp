#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <variant>

#include <absl/container/inlined_vector.h>

#include "base/text.h"
#include "transport/grpc_call.h"
#include "transport/http2_stream.h"
#include "transport/request_ids.h"
#include "transport/router.h"
#include "transport/visit.h"

namespace portico::transport {
namespace {

/// Holds a unary call's one message until the client confirms that it is the only one.
class UnaryReader final : public GrpcReader {
 public:
  UnaryReader(const GrpcUnaryHandler& handler, GrpcCall call) : handler_{handler}, call_{std::move(call)} {}

  void on_message(Payload message) override {
    if (message_) call_.finish(invalid("this method takes one message, but a second came"));
    message_ = std::move(message);
  }

  void on_end() override {
    if (message_) {
      handler_(*std::move(message_), std::move(call_));
    } else {
      call_.finish(invalid("this method takes one message, but none came"));
    }
  }

  void on_drain() override {}

 private:
  const GrpcUnaryHandler& handler_;
  GrpcCall call_;
  std::optional<Payload> message_;
};

/// One gRPC call. When its reader or its client falls behind, incoming bytes wait unparsed and the client's window
/// stays shut, so a call never holds more than one window beyond the messages being served.
class GrpcExchange final : public Exchange, private GrpcReceiver {
 public:
  explicit GrpcExchange(Http2Stream& stream)
      : stream_{stream},
        visit_{stream.services(), stream.link(), Carrier::grpc},
        deframer_{stream.services()},
        backlog_lease_{stream.services().budget} {}

  void start(RequestHead head) override { finish_if_failed(open(head)); }

  void on_data(Bytes data) override {
    finish_if_failed(visit_.count_received(data.size()));
    if (backlog_.empty()) read_messages(data);
    if (data.empty() || stream_.has_replied()) return;
    backlog_ += as_text(data);
    finish_if_failed(backlog_lease_.grow(data.size()));
  }

  void on_end() override {
    input_ = Input::ended;
    resume();
  }

  void on_sent() override {
    if (reader_ && stream_.unsent() < output_high_water) reader_->on_room();
    resume_later();
  }

  void on_drain() override { reader_->on_drain(); }

  auto is_mid_request() const -> bool override {
    return input_ == Input::open && backlog_.empty() && (is_unary_ || deframer_.mid_message());
  }

  auto bytes_due() const -> std::size_t override { return deframer_.bytes_due(); }

  void refuse(const Error& error, int /*http_status*/) override { on_finish(Failure{error}); }

 private:
  enum class Input { open, ended, reported };

  auto admit(const RequestHead& head) -> Result<const GrpcHandler*> {
    PORTICO_TRY(visit_.begin(head));
    if (stream_.services().protocols == Protocols::http) {
      return fail(Errc::unsupported, "this port answers no gRPC; call the server's gRPC port");
    }
    const GrpcMethod* method = stream_.services().router.get().find_grpc(head.target);
    PORTICO_TRY(method ? visit_.admit(head.headers, method->path, method->need) : visit_.identify(head.headers));
    if (!method) return fail(Errc::unsupported, "there is no method {}", quote(head.target));
    return &method->handler;
  }

  auto open(const RequestHead& head) -> Result<void> {
    PORTICO_ASSIGN(const GrpcHandler* handler, admit(head));
    if (head.method != "POST") return invalid("the HTTP method is {}, expected POST", quote(head.method));

    TimePoint deadline = never;
    if (const auto timeout = head.headers.find("grpc-timeout")) {
      PORTICO_ASSIGN(deadline, parse_grpc_timeout(*timeout).transform(deadline_in));
      stream_.set_deadline(deadline);
    }
    if (const auto name = head.headers.find("grpc-encoding")) {
      const auto encoding = encoding_named(*name);
      if (!encoding) return fail(Errc::unsupported, "grpc-encoding is {}, expected gzip or deflate", quote(*name));
      encoding_ = *encoding;
    }

    GrpcCall call{stream_.path_to<GrpcReceiver>(*this), visit_.caller(), deadline, encoding_};
    const auto* unary = std::get_if<GrpcUnaryHandler>(handler);
    is_unary_ = unary != nullptr;
    reader_ = unary ? std::make_unique<UnaryReader>(*unary, std::move(call))
                    : std::get<GrpcStreamHandler>(*handler)(head.headers, std::move(call));
    reader_->resume_reading = [this] { resume_later(); };
    return {};
  }

  auto can_read() const -> bool {
    return !stream_.has_replied() && !decompressing_ && stream_.unsent() < output_high_water && reader_->ready();
  }

  void read_messages(Bytes& rest) {
    const std::size_t offered = rest.size();
    while (!rest.empty() && can_read()) finish_if_failed(read_message(rest));
    if (rest.size() < offered) stream_.grant(offered - rest.size());
  }

  auto read_message(Bytes& rest) -> Result<void> {
    PORTICO_ASSIGN(auto message, deframer_.next(rest));
    if (!message) return {};
    if (!is_unary_) PORTICO_TRY(visit_.check_key_again());
    if (!message->compressed) {
      reader_->on_message(std::move(message->payload));
    } else if (encoding_ == Encoding::identity) {
      return invalid("a message is marked as compressed, but the call has no grpc-encoding");
    } else {
      return decompress_on_worker(std::move(message->payload));
    }
    return {};
  }

  auto decompress_on_worker(Payload compressed) -> Result<void> {
    decompressing_ = true;
    const Services& services = stream_.services();
    const auto path = stream_.path_to(*this);
    const Lane::Claim claim{"gRPC, compressed", compressed.bytes.view.size(), path.gone()};
    return services.workers.try_post(claim, [&services, compressed = std::move(compressed), path] mutable {
      if (path.gone().stop_requested()) return;
      auto message = decompress(Payload{std::move(compressed)}.bytes.view, Intake{services});
      path.post([message = std::move(message)](GrpcExchange& self) mutable {
        self.decompressing_ = false;
        self.finish_if_failed(message.transform([&](Payload& plain) { self.reader_->on_message(std::move(plain)); }));
        self.resume();
      });
    });
  }

  void resume() {
    if (!backlog_.empty()) {
      Bytes rest = as_bytes(backlog_);
      read_messages(rest);
      backlog_.erase(0, backlog_.size() - rest.size());
      if (backlog_.size() < backlog_.capacity() / 4) backlog_.shrink_to_fit();  // The budget counts only its size.
      backlog_lease_.force(backlog_.size());
    }
    if (input_ != Input::ended || !backlog_.empty() || decompressing_ || stream_.has_replied()) return;
    input_ = Input::reported;
    if (deframer_.mid_message()) {
      on_finish(invalid("the call ended in the middle of a message, short of its declared length"));
    } else {
      reader_->on_end();
    }
  }

  /// Later, because the reader or nghttp2 is still on the stack.
  void resume_later() {
    if (backlog_.empty() || std::exchange(will_resume_, true)) return;
    stream_.path_to(*this).post([](GrpcExchange& self) {
      self.will_resume_ = false;
      self.resume();
    });
  }

  auto reply_headers() const -> absl::InlinedVector<Http2Stream::Field, 6> {
    absl::InlinedVector<Http2Stream::Field, 6> fields{
        {":status", "200"}, {"content-type", "application/grpc"}, {"grpc-accept-encoding", "identity,deflate,gzip"}};
    if (encoding_ != Encoding::identity) fields.push_back({"grpc-encoding", name_of(encoding_)});
    if (const std::string_view id = visit_.request_id(); !id.empty()) fields.push_back({request_id_header, id});
    return fields;
  }

  void on_reply(GrpcFrame frame) override {
    if (frame.message.size() > largest_grpc_message) {
      on_finish(fail(Errc::too_large, "the reply holds {}, more than a gRPC message can; ask for less or use HTTP",
                     describe_size(frame.message.size())));
      return;
    }
    finish_if_failed(stream_.services().budget.check_reply(frame.message.size()));
    if (stream_.has_replied()) return;
    if (!std::exchange(has_sent_headers_, true)) stream_.send_headers(reply_headers());
    visit_.count_sent(frame.message.size());
    stream_.send_data(as_text(std::as_bytes(std::span{frame.prefix})), std::move(frame.message));
    resume_later();
  }

  void on_finish(const Result<void>& status) override {
    if (stream_.has_replied()) return;
    std::vector<HeaderField> trailers{{"grpc-status", std::string{status ? "0" : grpc_status_of(status.error().code)}}};
    if (!status) trailers.push_back({"grpc-message", encode_grpc_message(status.error().message)});
    if (has_sent_headers_) {
      stream_.end_reply(std::move(trailers));
    } else {
      auto fields = reply_headers();
      for (const auto& [name, value] : trailers) fields.push_back({name, value});
      stream_.send_headers_only(fields);
    }
    visit_.end(status);
  }

  void finish_if_failed(const Result<void>& outcome) {
    if (!outcome) on_finish(outcome);
  }

  Http2Stream& stream_;
  Visit visit_;
  GrpcDeframer deframer_;
  std::string backlog_;
  Lease backlog_lease_;
  std::unique_ptr<GrpcReader> reader_;
  Encoding encoding_ = Encoding::identity;
  Input input_ = Input::open;
  bool is_unary_ = false;
  bool decompressing_ = false;
  bool will_resume_ = false;
  bool has_sent_headers_ = false;
};

}  // namespace

auto make_grpc_exchange(Http2Stream& stream) -> std::unique_ptr<Exchange> {
  return std::make_unique<GrpcExchange>(stream);
}

}  // namespace portico::transport
