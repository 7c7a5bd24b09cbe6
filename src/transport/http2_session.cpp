#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <memory>
#include <unordered_map>
#include <utility>

#include <nghttp2/nghttp2.h>

#include "base/check.h"
#include "transport/http2_stream.h"
#include "transport/session.h"

namespace portico::transport {
namespace {

using namespace std::chrono_literals;

// What one connection may ask of us. Past a bound, it is sent GOAWAY.
constexpr std::uint64_t most_resets_at_once = 1000;
constexpr std::uint64_t most_resets_per_second = 100;
constexpr int most_idle_pings_per_second = 100;
constexpr std::size_t most_unread_acknowledgements = 1000;
constexpr std::size_t most_continuation_frames = 8;

// nghttp2 counts data that was already on its way to a refused call as misbehaviour. Allow a full window on each
// stream.
constexpr std::uint64_t stray_frames_per_stream = 256;

/// The budget counts the streams of a connection beyond these.
constexpr std::size_t uncounted_streams = 32;

constexpr std::uint32_t largest_frame = 256U << 10;
constexpr std::size_t frame_header_size = 9;

/// How long a client has to show that it has seen the notice of shutdown.
constexpr Duration drain_notice = 1s;

/// Large enough to take a picture without a pause, yet a small part of the byte budget.
auto window_size(const ByteBudget& budget, std::size_t share, std::size_t largest) -> std::int32_t {
  return static_cast<std::int32_t>(
      std::clamp<std::size_t>(budget.capacity() / share, NGHTTP2_INITIAL_WINDOW_SIZE, largest));
}

auto text_of(const std::uint8_t* data, std::size_t size) -> std::string_view {
  return {reinterpret_cast<const char*>(data), size};
}

auto ends_stream(const nghttp2_frame& frame) -> bool {
  return (frame.hd.type == NGHTTP2_DATA || frame.hd.type == NGHTTP2_HEADERS) &&
         (frame.hd.flags & NGHTTP2_FLAG_END_STREAM) != 0;
}

class Http2Session final : public Session {
 public:
  Http2Session(Link& link, const Services& services) : link_{link}, services_{services} {
    open_session();
    const auto stream_window = static_cast<std::uint32_t>(window_size(services.budget, 16, 4UZ << 20));
    const std::array<nghttp2_settings_entry, 5> settings{{
        {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, services.limits.max_streams},
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, stream_window},
        {NGHTTP2_SETTINGS_MAX_FRAME_SIZE, largest_frame},
        {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, max_header_size},
        {NGHTTP2_SETTINGS_NO_RFC7540_PRIORITIES, 1},
    }};
    nghttp2_submit_settings(session_, NGHTTP2_FLAG_NONE, settings.data(), settings.size());
    nghttp2_session_set_local_window_size(session_, NGHTTP2_FLAG_NONE, 0, window_size(services.budget, 4, 16UZ << 20));
  }

  ~Http2Session() override { nghttp2_session_del(session_); }

  // A client that does not read cannot make us queue frames without end.
  auto wants_input() const -> bool override {
    return !broken_ && nghttp2_session_get_outbound_queue_size(session_) < 8 * streams_allowed_for();
  }

  auto bytes_due() const -> std::size_t override {
    const auto sending = streams_.find(last_to_send_);
    return sending == streams_.end() ? 0 : sending->second.bytes_due();
  }

  void on_read(Bytes bytes) override {
    const auto* data = reinterpret_cast<const std::uint8_t*>(bytes.data());
    if (const auto status = nghttp2_session_mem_recv2(session_, data, bytes.size()); status < 0) {
      broken_ = true;
      const bool is_flood = status == NGHTTP2_ERR_FLOODED || status == NGHTTP2_ERR_TOO_MANY_CONTINUATIONS;
      nghttp2_session_terminate_session(session_, is_flood ? NGHTTP2_ENHANCE_YOUR_CALM : NGHTTP2_PROTOCOL_ERROR);
    }
    link_.wake();
  }

  void advance() override {
    while (link_.output().size() < output_high_water) {
      const std::uint8_t* data = nullptr;
      const auto size = nghttp2_session_mem_send2(session_, &data);
      broken_ |= size < 0;
      if (size <= 0) return;
      link_.output().append(text_of(data, static_cast<std::size_t>(size)));
    }
  }

  void on_timer() override {
    if (link_.now() >= last_call_) refuse_new_streams();
    link_.wake_at(last_call_);
    for (auto& [id, stream] : streams_) stream.on_timer(last_sent_data_);
    link_.wake();
  }

  // A first GOAWAY gives notice. The second, a round trip later, names the last stream: none is lost on the way.
  void drain() override {
    if (std::exchange(draining_, true)) return;
    nghttp2_submit_shutdown_notice(session_);
    last_call_ = link_.now() + drain_notice;
    link_.wake_at(last_call_);
    for (auto& [id, stream] : streams_) stream.on_drain();
  }

  auto is_idle() const -> bool override { return streams_.empty(); }

  auto held() const -> std::size_t override {
    std::size_t total = 0;
    for (const auto& [id, stream] : streams_) total += stream.held();
    return total;
  }

  void give_up(const Error& reason) override {
    for (auto& [id, stream] : streams_) stream.give_up(reason);
    link_.wake();
  }

  auto finished() const -> bool override {
    return broken_ || (nghttp2_session_want_read(session_) == 0 && nghttp2_session_want_write(session_) == 0);
  }

 private:
  /// Turns a member function into one of nghttp2's callbacks, which pass `this` last.
  template <auto member, class... Arguments>
  static auto callback(nghttp2_session*, Arguments... arguments, void* self) -> int {
    return (static_cast<Http2Session*>(self)->*member)(arguments...);
  }

  /// A client may open the usual number before it hears of a lower limit.
  auto streams_allowed_for() const -> std::size_t {
    return std::max(services_.limits.max_streams, Limits{}.max_streams);
  }

  void open_session() {
    using Frame = const nghttp2_frame*;
    using Data = const std::uint8_t*;
    using std::int32_t, std::size_t, std::uint32_t, std::uint8_t;
    using Self = Http2Session;

    nghttp2_session_callbacks* callbacks = nullptr;
    PORTICO_CHECK(nghttp2_session_callbacks_new(&callbacks) == 0);
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, callback<&Self::on_begin_headers, Frame>);
    nghttp2_session_callbacks_set_on_header_callback(
        callbacks, callback<&Self::on_header, Frame, Data, size_t, Data, size_t, uint8_t>);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks,
                                                              callback<&Self::on_data, uint8_t, int32_t, Data, size_t>);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, callback<&Self::on_frame_received, Frame>);
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, callback<&Self::on_frame_sent, Frame>);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, callback<&Self::on_close, int32_t, uint32_t>);
    nghttp2_session_callbacks_set_send_data_callback(
        callbacks, callback<&Self::write_data, nghttp2_frame*, Data, size_t, nghttp2_data_source*>);

    const std::uint64_t most_stray_frames = stray_frames_per_stream * streams_allowed_for();
    nghttp2_option* options = nullptr;
    PORTICO_CHECK(nghttp2_option_new(&options) == 0);
    nghttp2_option_set_no_auto_window_update(options, 1);
    nghttp2_option_set_stream_reset_rate_limit(options, most_resets_at_once, most_resets_per_second);
    nghttp2_option_set_glitch_rate_limit(options, most_stray_frames, most_stray_frames);
    nghttp2_option_set_max_outbound_ack(options, most_unread_acknowledgements);
    nghttp2_option_set_max_continuations(options, most_continuation_frames);

    PORTICO_CHECK(nghttp2_session_server_new2(&session_, callbacks, this, options) == 0);
    nghttp2_option_del(options);
    nghttp2_session_callbacks_del(callbacks);
  }

  auto find(std::int32_t id) -> Http2Stream* {
    const auto found = streams_.find(id);
    return found == streams_.end() ? nullptr : &found->second;
  }

  auto on_begin_headers(const nghttp2_frame* frame) -> int {
    if (frame->headers.cat == NGHTTP2_HCAT_REQUEST) {
      streams_.try_emplace(frame->hd.stream_id, session_, frame->hd.stream_id, link_, services_);
    }
    return 0;
  }

  auto on_header(const nghttp2_frame* frame, const std::uint8_t* name, std::size_t name_size, const std::uint8_t* value,
                 std::size_t value_size, std::uint8_t /*flags*/) -> int {
    Http2Stream* stream = find(frame->hd.stream_id);
    if (!stream || stream->on_header(text_of(name, name_size), text_of(value, value_size))) return 0;
    nghttp2_session_terminate_session(session_, NGHTTP2_ENHANCE_YOUR_CALM);
    return NGHTTP2_ERR_CALLBACK_FAILURE;
  }

  auto on_data(std::uint8_t /*flags*/, std::int32_t id, const std::uint8_t* data, std::size_t size) -> int {
    // The stream charges these bytes to the budget or drops them, so one slow call need not hold up the others.
    nghttp2_session_consume_connection(session_, size);
    idle_pings_ = 0;
    last_to_send_ = id;
    if (Http2Stream* stream = find(id)) stream->on_data(as_bytes(text_of(data, size)));
    return 0;
  }

  auto on_frame_received(const nghttp2_frame* frame) -> int {
    if (frame->hd.type == NGHTTP2_PING) on_ping((frame->hd.flags & NGHTTP2_FLAG_ACK) != 0);
    Http2Stream* stream = find(frame->hd.stream_id);
    if (!stream) return 0;
    if (frame->hd.type == NGHTTP2_HEADERS) {
      stream->on_headers_done(streams_.size() > uncounted_streams);
      if (draining_) stream->on_drain();
      if (services_.is_surplus) drain();
    }
    if (ends_stream(*frame)) stream->on_end();
    return 0;
  }

  // Clients also ping to measure bandwidth, so only pings with no data between them count.
  void on_ping(bool is_acknowledgement) {
    if (is_acknowledgement) {
      if (last_call_ != never) refuse_new_streams();
      return;
    }
    if (link_.now() - idle_pings_since_ > 1s) {
      idle_pings_since_ = link_.now();
      idle_pings_ = 0;
    }
    if (++idle_pings_ > most_idle_pings_per_second) {
      nghttp2_session_terminate_session(session_, NGHTTP2_ENHANCE_YOUR_CALM);
    }
  }

  auto on_frame_sent(const nghttp2_frame* frame) -> int {
    // Queued along with the notice, the ping would overtake it.
    if (frame->hd.type == NGHTTP2_GOAWAY && last_call_ != never) nghttp2_submit_ping(session_, 0, nullptr);

    // The reply is whole, so tell a client that is still sending to stop.
    const std::int32_t id = frame->hd.stream_id;
    if (ends_stream(*frame) && nghttp2_session_get_stream_remote_close(session_, id) == 0) {
      nghttp2_submit_rst_stream(session_, NGHTTP2_FLAG_NONE, id, NGHTTP2_NO_ERROR);
    }
    return 0;
  }

  auto on_close(std::int32_t id, std::uint32_t /*error*/) -> int {
    streams_.erase(id);
    return 0;
  }

  auto write_data(nghttp2_frame* /*frame*/, const std::uint8_t* header, std::size_t size, nghttp2_data_source* source)
      -> int {
    link_.output().append(text_of(header, frame_header_size));
    static_cast<Http2Stream*>(source->ptr)->write_data(size);
    last_sent_data_ = link_.now();
    idle_pings_ = 0;
    return link_.output().size() < output_high_water ? 0 : NGHTTP2_ERR_PAUSE;
  }

  void refuse_new_streams() {
    last_call_ = never;
    nghttp2_submit_goaway(session_, NGHTTP2_FLAG_NONE, nghttp2_session_get_last_proc_stream_id(session_),
                          NGHTTP2_NO_ERROR, nullptr, 0);
  }

  Link& link_;
  const Services& services_;
  nghttp2_session* session_ = nullptr;
  std::unordered_map<std::int32_t, Http2Stream> streams_;
  std::int32_t last_to_send_ = 0;
  TimePoint last_sent_data_;
  TimePoint idle_pings_since_;
  int idle_pings_ = 0;
  TimePoint last_call_ = never;  // While draining, when new streams stop being taken.
  bool draining_ = false;
  bool broken_ = false;
};

}  // namespace

auto make_http2_session(Link& link, const Services& services) -> std::unique_ptr<Session> {
  return std::make_unique<Http2Session>(link, services);
}

}  // namespace portico::transport
