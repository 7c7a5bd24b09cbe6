#include <cstdint>
#include <format>
#include <map>
#include <string>
#include <vector>

#include <boost/endian/conversion.hpp>
#include <nghttp2/nghttp2.h>

#include "support/results.h"
#include "transport/fake_connection.h"

namespace portico::transport {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using ::testing::ElementsAre;
using testing::FakeConnection;
using ::testing::HasSubstr;

// The client's side is written out frame by frame, so that it can do what no real client would.

auto octet(std::size_t number) -> char { return static_cast<char>(number); }

auto big_endian(std::size_t number) -> std::string {
  return {octet(number >> 24), octet(number >> 16), octet(number >> 8), octet(number)};
}

auto number_at(std::string_view bytes) -> std::uint32_t {
  return boost::endian::load_big_u32(reinterpret_cast<const unsigned char*>(&bytes.front()));
}

auto frame(int type, int flags, std::size_t stream, const std::string& payload = "") -> std::string {
  return big_endian(payload.size()).substr(1) + octet(type) + octet(flags) + big_endian(stream) + payload;
}

auto preface() -> std::string {
  return NGHTTP2_CLIENT_MAGIC + frame(NGHTTP2_SETTINGS, 0, 0) + frame(NGHTTP2_SETTINGS, 1, 0);
}

auto field(const std::string& name, const std::string& value) -> std::string {
  return "\0"s + octet(name.size()) + name + octet(value.size()) + value;
}

auto call(std::size_t stream, const std::string& method, const std::string& more = "") -> std::string {
  return frame(NGHTTP2_HEADERS, NGHTTP2_FLAG_END_HEADERS, stream,
               field(":method", "POST") + field(":scheme", "http") + field(":authority", "x") +
                   field(":path", "/test.Test/" + method) + field("content-type", "application/grpc") + more);
}

auto message(const std::string& text) -> std::string { return "\0"s + big_endian(text.size()) + text; }
auto data(std::size_t stream, const std::string& bytes) -> std::string { return frame(NGHTTP2_DATA, 0, stream, bytes); }
auto end(std::size_t stream) -> std::string { return frame(NGHTTP2_DATA, NGHTTP2_FLAG_END_STREAM, stream); }
auto window(std::size_t stream, std::size_t size) { return frame(NGHTTP2_WINDOW_UPDATE, 0, stream, big_endian(size)); }

/// What the server has sent so far.
class Heard {
 public:
  struct Stream {
    std::map<std::string, std::string> fields;
    std::string data;
    std::size_t granted = 0;
    std::optional<std::uint32_t> reset;
  };

  explicit Heard(FakeConnection& connection) : connection_{connection} { nghttp2_hd_inflate_new(&inflater_); }
  ~Heard() { nghttp2_hd_inflate_del(inflater_); }

  auto listen() -> Heard& {
    for (std::string wire; !(wire = connection_.take_output()).empty();) {
      for (std::string_view rest = wire; !rest.empty();) {
        const std::size_t size = number_at(rest) >> 8;
        on_frame(rest[3], streams[number_at(rest.substr(5))], rest.substr(9, size));
        rest.remove_prefix(9 + size);
      }
    }
    return *this;
  }

  std::map<std::size_t, Stream> streams;
  std::vector<std::pair<std::uint32_t, std::uint32_t>> goaways;  ///< The last stream, and the error.

 private:
  void on_frame(int type, Stream& stream, std::string_view payload) {
    if (type == NGHTTP2_DATA) stream.data += payload;
    if (type == NGHTTP2_WINDOW_UPDATE) stream.granted += number_at(payload);
    if (type == NGHTTP2_RST_STREAM) stream.reset = number_at(payload);
    if (type == NGHTTP2_GOAWAY) goaways.emplace_back(number_at(payload), number_at(payload.substr(4)));
    if (type != NGHTTP2_HEADERS) return;
    for (int flags = 0; (flags & NGHTTP2_HD_INFLATE_FINAL) == 0;) {
      nghttp2_nv pair{};
      payload.remove_prefix(nghttp2_hd_inflate_hd3(
          inflater_, &pair, &flags, reinterpret_cast<const std::uint8_t*>(std::to_address(payload.begin())),
          payload.size(), 1));
      if ((flags & NGHTTP2_HD_INFLATE_EMIT) == 0) continue;
      stream.fields[{pair.name, pair.name + pair.namelen}] = {pair.value, pair.value + pair.valuelen};
    }
    nghttp2_hd_inflate_end_headers(inflater_);
  }

  FakeConnection& connection_;
  nghttp2_hd_inflater* inflater_ = nullptr;
};

auto copy_of(const Payload& payload) -> ByteQueue { return ByteQueue{std::string{as_text(payload.bytes.view)}}; }

class EchoReader final : public GrpcReader {
 public:
  explicit EchoReader(GrpcCall call) : call_{std::move(call)} {}
  void on_message(Payload payload) override { call_.send(call_.frame(copy_of(payload))); }
  void on_end() override { call_.finish({}); }
  void on_drain() override { call_.finish(server_stopping()); }

 private:
  GrpcCall call_;
};

class Http2 : public ::testing::Test {
 protected:
  Http2() {
    router.add_grpc("/test.Test/Echo",
                    [](const Payload& payload, const GrpcCall& call) { call.reply(copy_of(payload)); });
    router.add_grpc("/test.Test/Hold", [this](const Payload&, GrpcCall call) { held.push_back(std::move(call)); });
    router.add_grpc("/test.Test/Stream",
                    [](const Headers&, GrpcCall call) { return std::make_unique<EchoReader>(std::move(call)); });
    connection.receive(preface());
  }

  auto status_of(std::size_t stream) -> std::string { return heard.listen().streams[stream].fields["grpc-status"]; }

  Router router;
  std::vector<GrpcCall> held;
  FakeConnection connection{make_http2_session, router, {}, 4UZ << 20};
  Heard heard{connection};
};

TEST_F(Http2, BytesSplitAtEveryOffsetGetTheSameReply) {
  const std::string wire = preface() + call(1, "Echo") + data(1, message("hello")) + end(1);
  for (std::size_t offset = 0; offset <= wire.size(); ++offset) {
    FakeConnection fresh{make_http2_session, router};
    fresh.receive(wire.substr(0, offset));
    fresh.receive(wire.substr(offset));
    Heard reply{fresh};
    EXPECT_EQ(reply.listen().streams[1].data, message("hello")) << offset;
    EXPECT_EQ(reply.streams[1].fields["grpc-status"], "0") << offset;
  }
}

TEST_F(Http2, MessagesSplitAcrossFramesAtEveryOffsetStayWhole) {
  const std::string messages = message("one") + message("") + message("three");
  for (std::size_t offset = 0, id = 1; offset <= messages.size(); ++offset, id += 2) {
    connection.receive(call(id, "Stream") + data(id, messages.substr(0, offset)) + data(id, messages.substr(offset)) +
                       end(id));
    EXPECT_EQ(status_of(id), "0");
    EXPECT_EQ(heard.streams[id].data, messages) << offset;
  }
  EXPECT_EQ(connection.budget.used(), 0);
}

TEST_F(Http2, WrongFramingFailsOnlyItsOwnCall) {
  const std::vector<std::string> bodies{"", message("a") + message("b"), message("cut").substr(0, 6), "\2\0\0\0\0"s,
                                        "\1\0\0\0\0"s};
  std::size_t id = 1;
  for (const std::string& body : bodies) {
    connection.receive(call(id, "Echo") + data(id, body) + end(id));
    EXPECT_EQ(status_of(id), "3") << id;
    id += 2;
  }
  connection.receive(call(id, "Echo") + data(id, message("fine")) + end(id));
  EXPECT_EQ(status_of(id), "0");
}

TEST_F(Http2, AStalledReaderShutsItsOwnWindowAndLosesNothing) {
  const std::string one = message(std::string(9995, 'x'));
  const std::size_t first_window = connection.budget.capacity() / 16;
  std::size_t sent = 0;
  connection.receive(call(1, "Stream"));
  for (; sent + one.size() <= first_window + heard.listen().streams[1].granted; sent += one.size()) {
    ASSERT_LT(sent, 1UZ << 20);
    connection.receive(data(1, one));
  }

  connection.receive(window(0, 1UZ << 30) + call(3, "Echo") + data(3, message("other")) + end(3));
  EXPECT_EQ(status_of(3), "0");

  connection.receive(end(1) + window(1, 1UZ << 30));
  EXPECT_EQ(status_of(1), "0");
  EXPECT_EQ(heard.streams[1].data.size(), sent);
  EXPECT_EQ(connection.budget.used(), 0);
}

TEST_F(Http2, AReplyThatIsNeverReadIsDropped) {
  connection.receive(call(1, "Echo") + data(1, message(std::string(100'000, 'x'))) + end(1));
  heard.listen();
  EXPECT_GT(connection.budget.used(), 0);
  connection.pass_time(60s);
  EXPECT_EQ(heard.listen().streams[1].reset, NGHTTP2_CANCEL);
  EXPECT_EQ(connection.budget.used(), 0);
}

TEST_F(Http2, SilenceEndsAHalfSentMessageButNotAnIdleStream) {
  connection.receive(call(1, "Stream") + call(3, "Stream") + data(3, message("cut").substr(0, 6)));
  connection.pass_time(60s);
  EXPECT_EQ(status_of(1), "");
  EXPECT_THAT(heard.streams[3].fields["grpc-message"], HasSubstr("--read-timeout"));
}

TEST_F(Http2, ADeadlineOrAResetCancelsTheHandlersWork) {
  connection.receive(call(1, "Hold", field("grpc-timeout", "5S")) + data(1, message("")) + end(1));
  connection.receive(call(3, "Hold") + data(3, message("")) + end(3));
  connection.pass_time(4s);
  EXPECT_FALSE(held.at(0).cancellation().stop_requested());
  connection.pass_time(1min);
  connection.receive(frame(NGHTTP2_RST_STREAM, 0, 3, big_endian(NGHTTP2_CANCEL)));
  for (const GrpcCall& late : held) {
    EXPECT_TRUE(late.cancellation().stop_requested());
    late.reply(ByteQueue{"late"});
  }
  EXPECT_EQ(status_of(1), "4");
  EXPECT_EQ(heard.streams[1].data + heard.streams[3].data, "");
}

TEST_F(Http2, ADrainAnswersEveryCallSentBeforeTheClientKnew) {
  connection.receive(call(1, "Hold") + data(1, message("")) + end(1));
  connection.session->drain();
  heard.listen();
  connection.receive(call(3, "Echo") + data(3, message("crossed")) + end(3));
  connection.receive(frame(NGHTTP2_PING, NGHTTP2_FLAG_ACK, 0, std::string(8, '\0')));
  EXPECT_EQ(status_of(3), "0");
  EXPECT_THAT(heard.goaways, ElementsAre(std::pair{0x7FFF'FFFFU, 0U}, std::pair{3U, 0U}));
  EXPECT_FALSE(connection.session->finished());
  held.at(0).reply(ByteQueue{});
  EXPECT_EQ(status_of(1), "0");
  EXPECT_TRUE(connection.session->finished());
}

TEST_F(Http2, ADrainDoesNotWaitForAClientThatNeverAnswers) {
  connection.session->drain();
  heard.listen();
  connection.pass_time(1s);
  heard.listen();
  EXPECT_TRUE(connection.session->finished());
}

TEST_F(Http2, HeadersThatExpandWithoutEndCloseTheConnection) {
  const std::string remembered = "\x40\1x\x64" + std::string(100, 'v');
  connection.receive(call(1, "Echo", remembered + std::string(10'000, '\xBE')));  // Each byte repeats that field.
  EXPECT_THAT(heard.listen().goaways, ElementsAre(::testing::Pair(::testing::_, NGHTTP2_ENHANCE_YOUR_CALM)));
  EXPECT_TRUE(connection.session->finished());
}

TEST_F(Http2, KeepAlivePingsPassAndAFloodDoesNot) {
  const std::string ping = frame(NGHTTP2_PING, 0, 0, "12345678");
  for (int count = 0; count < 500; ++count, connection.pass_time(100ms)) connection.receive(ping);
  EXPECT_TRUE(heard.listen().goaways.empty());
  for (int count = 0; count < 500; ++count) connection.receive(ping);
  EXPECT_THAT(heard.listen().goaways, ElementsAre(std::pair{0U, std::uint32_t{NGHTTP2_ENHANCE_YOUR_CALM}}));
}

}  // namespace
}  // namespace portico::transport
