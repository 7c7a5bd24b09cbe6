#include "transport/http2_stream.h"

#include <algorithm>
#include <utility>

#include <absl/container/inlined_vector.h>
#include <nghttp2/nghttp2.h>

#include "transport/http_upload.h"

namespace portico::transport {
namespace {

constexpr std::size_t stream_overhead = 2UZ << 10;

/// nghttp2 copies the text, and lowers the case of names.
auto to_nghttp2(const auto& fields) -> absl::InlinedVector<nghttp2_nv, 8> {
  const auto raw = [](std::string_view text) {
    return reinterpret_cast<std::uint8_t*>(const_cast<char*>(std::to_address(text.begin())));
  };
  absl::InlinedVector<nghttp2_nv, 8> converted;
  for (const auto& [name, value] : fields) {
    converted.push_back({raw(name), raw(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE});
  }
  return converted;
}

auto is_grpc(std::string_view type) -> bool {
  constexpr std::string_view grpc = "application/grpc";
  return type.starts_with(grpc) && !type.substr(grpc.size()).starts_with("-web");
}

}  // namespace

Http2Stream::Http2Stream(nghttp2_session* session, std::int32_t id, Link& link, const Services& services)
    : session_{session},
      id_{id},
      link_{link},
      services_{services},
      head_lease_{services.budget},
      unsent_lease_{services.budget} {
  note_progress();
}

auto Http2Stream::on_header(std::string_view name, std::string_view value) -> bool {
  constexpr std::size_t overhead = 32;  // As HTTP/2 counts a field.
  head_size_ += name.size() + value.size() + overhead;
  if (name == "content-type") is_grpc_ = is_grpc(value);
  if (exchange_ || head_size_ > max_header_size) return head_size_ <= 4 * max_header_size;  // Trailers are dropped too.

  if (name == ":method") {
    head_.method = value;
  } else if (name == ":path") {
    head_.target = value;
  } else {
    head_.headers.add(name, value);
  }
  return true;
}

void Http2Stream::on_headers_done(bool is_one_of_many) {
  if (exchange_) return;
  exchange_ = is_grpc_ ? make_grpc_exchange(*this) : make_http_exchange(*this);
  if (head_size_ > max_header_size) {
    exchange_->refuse(headers_too_large(), 431);
    head_ = {};
    return;
  }
  const bool counts = is_one_of_many || head_size_ > largest_uncounted_head;
  if (const Result<void> room = head_lease_.grow(counts ? head_size_ + stream_overhead : 0)) {
    exchange_->start(std::move(head_));
  } else {
    exchange_->refuse(room.error(), error_response(room.error()).status);
    head_ = {};
  }
}

void Http2Stream::on_data(Bytes data) {
  if (has_replied()) return;
  note_progress();
  received_ = is_grpc_ && data.size() >= exchange_->bytes_due() ? 0 : received_ + data.size();
  exchange_->on_data(data);
}

void Http2Stream::on_end() {
  if (!has_replied()) exchange_->on_end();
}

void Http2Stream::on_drain() {
  if (exchange_ && !has_replied()) exchange_->on_drain();
}

auto Http2Stream::bytes_due() const -> std::size_t {
  const std::size_t due = exchange_ && !has_replied() ? exchange_->bytes_due() : 0;
  if (due == 0) return 0;
  const auto window = std::min(nghttp2_session_get_stream_local_window_size(session_, id_),
                               nghttp2_session_get_local_window_size(session_));
  return std::min<std::size_t>(due, std::max(window, 0));
}

auto Http2Stream::is_mid_request() const -> bool {
  return !exchange_ || (!has_replied() && exchange_->is_mid_request());
}

auto Http2Stream::held() const -> std::size_t {
  return unsent_.size() + (is_mid_request() ? head_size_ + received_ + 1 : 0);
}

void Http2Stream::give_up(const Error& reason) {
  if (!exchange_) {
    nghttp2_session_terminate_session(session_, NGHTTP2_CANCEL);
  } else if (!unsent_.empty()) {
    nghttp2_submit_rst_stream(session_, NGHTTP2_FLAG_NONE, id_, NGHTTP2_CANCEL);
  } else if (is_mid_request()) {
    exchange_->refuse(reason, 408);
  }
}

void Http2Stream::on_timer(TimePoint connection_sent) {
  const auto is_past = [this](TimePoint limit) {
    if (link_.now() < limit) link_.wake_at(limit);
    return link_.now() >= limit;
  };
  const Duration patience = services_.limits.read_timeout;

  if (!exchange_) {
    // Nothing else can come on this connection until the headers end.
    if (is_past(last_progress_ + patience)) nghttp2_session_terminate_session(session_, NGHTTP2_CANCEL);
    return;
  }
  if (!has_replied() && is_past(deadline_)) {
    exchange_->refuse({Errc::deadline_exceeded, "the call's deadline passed"}, 504);
  }
  if (!unsent_.empty()) {
    const bool awaits_its_turn = nghttp2_session_get_stream_remote_window_size(session_, id_) > 0;
    if (is_past(std::max(last_progress_, awaits_its_turn ? connection_sent : TimePoint{}) + patience)) {
      nghttp2_submit_rst_stream(session_, NGHTTP2_FLAG_NONE, id_, NGHTTP2_CANCEL);
    }
  } else if (is_mid_request() && is_past(last_progress_ + patience)) {
    exchange_->refuse(went_silent(services_.limits), 408);
  }
}

void Http2Stream::note_progress() {
  last_progress_ = link_.now();
  link_.wake_at(last_progress_ + services_.limits.read_timeout);
}

void Http2Stream::grant(std::size_t bytes) {
  nghttp2_session_consume_stream(session_, id_, bytes);
  note_progress();
  link_.wake();
}

void Http2Stream::set_deadline(TimePoint deadline) {
  deadline_ = deadline;
  link_.wake_at(deadline);
}

void Http2Stream::submit(std::span<const Field> fields, bool has_body) {
  const nghttp2_data_provider2 body{.source = {.ptr = this},
                                    .read_callback = [](nghttp2_session*, std::int32_t, std::uint8_t*, std::size_t most,
                                                        std::uint32_t* flags, nghttp2_data_source* source, void*) {
                                      return static_cast<Http2Stream*>(source->ptr)->offer_data(most, *flags);
                                    }};
  const auto converted = to_nghttp2(fields);
  nghttp2_submit_response2(session_, id_, converted.data(), converted.size(), has_body ? &body : nullptr);
  link_.wake();
}

void Http2Stream::send_headers(std::span<const Field> fields) { submit(fields, true); }

void Http2Stream::send_headers_only(std::span<const Field> fields) {
  submit(fields, false);
  gone_.request_stop();
}

void Http2Stream::send_data(std::string_view prefix, ByteQueue data) {
  if (unsent_.empty()) note_progress();
  unsent_.append(prefix);
  data.move_to(unsent_, data.size());
  unsent_lease_.force(unsent_.size());
  resume_sending();
}

void Http2Stream::end_reply(std::vector<HeaderField> trailers) {
  trailers_ = std::move(trailers);
  gone_.request_stop();
  resume_sending();
}

void Http2Stream::resume_sending() {
  if (std::exchange(awaits_data_, false)) nghttp2_session_resume_data(session_, id_);
  link_.wake();
}

auto Http2Stream::offer_data(std::size_t most, std::uint32_t& flags) -> std::ptrdiff_t {
  if (unsent_.empty() && !has_replied()) {
    awaits_data_ = true;
    return NGHTTP2_ERR_DEFERRED;
  }
  const std::size_t size = std::min(most, unsent_.size());
  flags |= NGHTTP2_DATA_FLAG_NO_COPY;
  if (size == unsent_.size() && has_replied()) {
    flags |= NGHTTP2_DATA_FLAG_EOF;
    if (!trailers_.empty()) {
      flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
      const auto converted = to_nghttp2(trailers_);
      nghttp2_submit_trailer(session_, id_, converted.data(), converted.size());
    }
  }
  return static_cast<std::ptrdiff_t>(size);
}

void Http2Stream::write_data(std::size_t size) {
  unsent_.move_to(link_.output(), size);
  unsent_lease_.force(unsent_.size());
  note_progress();
  exchange_->on_sent();
}

}  // namespace portico::transport
