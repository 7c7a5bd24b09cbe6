#include <algorithm>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "transport/http1_parser.h"
#include "transport/http_upload.h"
#include "transport/session.h"

namespace portico::transport {
namespace {

/// A refusal for overload keeps its connection, so that the client need not make another, unless more than this is left
/// of the body.
constexpr std::size_t most_skipped = 16UZ << 20;

/// One request at a time: a pipelined request waits, unparsed, until the one before it is answered.
class Http1Session final : public Session, private HttpReceiver {
 public:
  Http1Session(Link& link, const Services& services)
      : link_{link}, services_{services}, visit_{services, link, Carrier::http1}, head_lease_{services.budget} {}
  ~Http1Session() override { gone_.request_stop(); }

  // Reading goes on while a request is served, to notice a client that leaves.
  auto wants_input() const -> bool override { return can_parse() || (!finished() && unparsed_.empty()); }

  auto bytes_due() const -> std::size_t override {
    return state_ == State::sized_body ? upload_->bytes_due() : to_skip_;
  }
  auto skips_input() const -> bool override { return state_ == State::skipping; }

  auto read_space(MutableBytes scratch) -> MutableBytes override {
    if (state_ == State::sized_body) return upload_->body().space();
    if (state_ == State::chunked_body) return scratch;
    return scratch.first(std::min(scratch.size(), skips_input() ? to_skip_ : first_read_size));
  }

  void on_read(Bytes bytes) override {
    restart_silence();
    if (state_ == State::sized_body) {
      const std::size_t left = upload_->body().missing() - bytes.size();
      on_sized_progress(upload_->body().commit(bytes.size()), left);
    } else if (unparsed_.empty()) {
      parse(bytes);
      unparsed_ = as_text(bytes);
    } else {
      unparsed_ += as_text(bytes);
      advance();
    }
  }

  void advance() override {
    if (unparsed_.empty() || !can_parse()) return;
    Bytes rest = as_bytes(unparsed_);
    parse(rest);
    unparsed_.erase(0, unparsed_.size() - rest.size());
    if (unparsed_.empty()) unparsed_.shrink_to_fit();
  }

  void on_timer() override {
    const TimePoint limit = is_mid_request() ? silence_limit_ : last_request_limit_;
    if (link_.now() < limit) {
      link_.wake_at(limit);
    } else if (is_idle()) {
      hang_up();
    } else {
      give_up(went_silent(services_.limits));
    }
  }

  void drain() override {
    draining_ = true;
    await_last_request();
  }

  auto is_idle() const -> bool override { return state_ == State::head && !parser_.has_started() && unparsed_.empty(); }

  auto held() const -> std::size_t override {
    return is_mid_request() ? 1 + head_lease_.size() + (upload_ ? upload_->size() : 0) : 0;
  }

  void give_up(const Error& reason) override {
    if (is_mid_request()) skips_input() ? hang_up() : refuse(error_response(408, reason.message));
  }

  auto finished() const -> bool override { return state_ == State::closed; }

 private:
  enum class State { head, sized_body, chunked_body, skipping, serving, closed };

  auto is_in_body() const -> bool {
    return state_ == State::sized_body || state_ == State::chunked_body || skips_input();
  }
  auto is_mid_request() const -> bool { return is_in_body() || (state_ == State::head && parser_.has_started()); }
  auto can_parse() const -> bool {
    return is_in_body() || (state_ == State::head && link_.output().size() < output_high_water);
  }

  void restart_silence() {
    silence_limit_ = link_.now() + services_.limits.read_timeout;
    link_.wake_at(silence_limit_);
  }

  void await_last_request() {
    last_request_limit_ = link_.now() + last_request_wait;
    link_.wake_at(last_request_limit_);
  }

  void hang_up() {
    state_ = State::closed;
    link_.wake();
  }

  void parse(Bytes& rest) {
    while (!rest.empty() && can_parse() && parse_step(rest)) {
    }
  }

  auto parse_step(Bytes& rest) -> bool {
    if (state_ == State::head) return handle(parse_head(rest), &Http1Session::on_head);
    if (state_ == State::chunked_body) return handle(parser_.parse_chunk(rest), &Http1Session::on_chunk);
    const std::size_t due = bytes_due();
    const Bytes part = take_up_to(rest, due);
    skips_input() ? skip(part.size()) : on_sized_progress(upload_->body().append(part), due - part.size());
    return true;
  }

  auto parse_head(Bytes& rest) -> Http1Parser::Step<Http1Parser::Head> {
    auto step = parser_.parse_head(rest);
    if (!step) return step;
    const std::size_t size = parser_.consumed() + (*step ? 0 : rest.size());
    if (size <= largest_uncounted_head) return step;
    const Result<void> room = head_lease_.grow(size - head_lease_.size());
    if (!room) return std::unexpected{error_response(room.error())};
    return step;
  }

  void skip(std::size_t count) {
    to_skip_ -= count;
    if (to_skip_ > 0) return;
    state_ = State::head;
    if (draining_) await_last_request();
  }

  template <class T>
  auto handle(Http1Parser::Step<T> step, void (Http1Session::*on_parsed)(T)) -> bool {
    const bool parsed = step && *step;
    if (parsed)
      (this->*on_parsed)(**std::move(step));
    else if (!step)
      refuse(std::move(step).error());
    return parsed;
  }

  void on_head(Http1Parser::Head head) {
    keep_alive_ = head.keep_alive;
    is_version_1_0_ = head.is_version_1_0;
    omits_body_ = head.request.method == "HEAD";
    const bool has_body = head.content_length != 0;
    const bool awaits_consent =
        absl::EqualsIgnoreCase(head.request.headers.find("expect").value_or(""), "100-continue");

    auto upload = HttpUpload::begin(std::move(head.request), head.content_length, services_, visit_);
    if (!upload) {
      // A client that has asked for consent may or may not send its body now.
      refuse(std::move(upload).error(), has_body && awaits_consent ? std::nullopt : head.content_length);
      return;
    }
    upload_ = *std::move(upload);
    state_ = head.content_length ? State::sized_body : State::chunked_body;
    if (has_body && awaits_consent && !is_version_1_0_) {
      link_.output().append("HTTP/1.1 100 Continue\r\n\r\n");
      link_.wake();
    }
    on_body_progress({}, !has_body);
  }

  void on_chunk(Http1Parser::Chunk chunk) { on_body_progress(upload_->append(chunk.data), chunk.ends_body); }

  void on_sized_progress(const Result<void>& accepted, std::size_t left) {
    accepted ? on_body_progress(accepted, left == 0) : refuse(error_response(accepted.error()), left);
  }

  void on_body_progress(const Result<void>& accepted, bool is_whole) {
    if (!accepted) {
      refuse(error_response(accepted.error()));
    } else if (is_whole) {
      state_ = State::serving;
      HttpUpload upload = *std::exchange(upload_, std::nullopt);
      std::move(upload).dispatch({link_.loop(), *this, gone_.get_token()});
    }
  }

  /// Unless it is known how much of the request is `left`, there is no telling where the next one starts.
  void refuse(HttpResponse response, std::optional<std::size_t> left = std::nullopt) {
    keep_alive_ &= left == 0 || (left && *left <= most_skipped && response.status == 503);
    to_skip_ = keep_alive_ ? *left : 0;
    upload_.reset();
    on_response(std::move(response));
  }

  void on_response(HttpResponse response) override {
    keep_within(services_.budget, response);
    visit_.end(response);
    keep_alive_ &= !draining_ && !services_.is_surplus;
    write_head(response);
    if (!std::exchange(omits_body_, false)) response.body.move_to(link_.output(), response.body.size());
    state_ = to_skip_ > 0 ? State::skipping : State::head;
    if (!keep_alive_) state_ = State::closed;
    parser_.reset();
    head_lease_.release();
    if (!unparsed_.empty()) restart_silence();
    link_.wake();
  }

  void write_head(const HttpResponse& response) {
    head_text_.clear();
    absl::StrAppend(&head_text_, "HTTP/1.1 ", response.status, " ", reason_phrase(response.status),
                    "\r\nContent-Type: ", response.content_type, "\r\nContent-Length: ", response.body.size(), "\r\n");
    for (const auto& [name, value] : response.headers) absl::StrAppend(&head_text_, name, ": ", value, "\r\n");
    if (!keep_alive_) head_text_ += "Connection: close\r\n";
    if (keep_alive_ && is_version_1_0_) head_text_ += "Connection: keep-alive\r\n";
    head_text_ += "\r\n";
    link_.output().append(head_text_);
  }

  Link& link_;
  const Services& services_;
  Visit visit_;
  std::stop_source gone_;
  Http1Parser parser_;
  Lease head_lease_;
  State state_ = State::head;
  std::string unparsed_;
  std::string head_text_;
  std::optional<HttpUpload> upload_;
  std::size_t to_skip_ = 0;
  TimePoint silence_limit_ = never;
  TimePoint last_request_limit_ = never;
  bool keep_alive_ = true;
  bool is_version_1_0_ = false;
  bool omits_body_ = false;
  bool draining_ = false;
};

}  // namespace

auto make_http1_session(Link& link, const Services& services) -> std::unique_ptr<Session> {
  return std::make_unique<Http1Session>(link, services);
}

}  // namespace portico::transport
