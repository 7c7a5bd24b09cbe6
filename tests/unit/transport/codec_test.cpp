#include <string>
#include <vector>

#include "base/text.h"
#include "support/manual_executor.h"
#include "support/property.h"
#include "support/results.h"
#include "transport/grpc_framing.h"
#include "transport/router.h"

namespace portico::transport {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::message_of;
using testing::must;

struct Setting {
  Router router;
  ByteBudget budget{64UZ << 20};
  testing::ManualExecutor workers;
  Services services{router, budget, workers, {.max_request_size = 1UZ << 20}};
};

auto framed(const std::string& message) -> std::string {
  const GrpcFrame frame = frame_message(ByteQueue{message}, Encoding::identity);
  return std::string{frame.prefix.begin(), frame.prefix.end()} + frame.message.to_string();
}

PROPERTY(GrpcFraming, MessagesSurviveAnySplit, (const std::vector<std::string>& messages)) {
  std::string wire;
  for (const std::string& message : messages) wire += framed(message);

  Setting setting;
  GrpcDeframer deframer{setting.services};
  std::vector<std::string> received;
  for (Bytes rest = as_bytes(wire); !rest.empty();) {
    for (Bytes piece = take_up_to(rest, *rc::gen::inRange(1, 30)); !piece.empty();) {
      if (const auto message = must(deframer.next(piece))) received.emplace_back(as_text(message->payload.bytes.view));
    }
  }
  RC_ASSERT(received == messages);
  RC_ASSERT(!deframer.mid_message());
  RC_ASSERT(setting.budget.used() == 0U);
}

PROPERTY(GrpcFraming, AnyBytesCostNoMoreThanTheirOwnSize, ()) {
  const auto wire = *rc::gen::container<std::string>(rc::gen::element('\0', '\0', '\0', '\1', '\2', '\xff'));
  Setting setting;
  GrpcDeframer deframer{setting.services};
  for (Bytes rest = as_bytes(wire); !rest.empty() && deframer.next(rest);)
    RC_ASSERT(setting.budget.used() <= wire.size());
}

TEST(GrpcFraming, RefusesAnOversizedMessageFromItsPrefix) {
  Setting setting;
  Bytes prefix = as_bytes({"\0\0\x20\0\0", 5});
  EXPECT_THAT(message_of(GrpcDeframer{setting.services}.next(prefix)), HasSubstr("--max-request-size"));
}

TEST(GrpcFraming, ReadsTimeouts) {
  EXPECT_EQ(must(parse_grpc_timeout("250m")).count(), 0.25);
  EXPECT_EQ(deadline_in(must(parse_grpc_timeout("99999999H"))), never);
  for (const char* wrong : {"", "m", "5", "-5S", "5s"}) EXPECT_FALSE(parse_grpc_timeout(wrong)) << wrong;
}

PROPERTY(GrpcFraming, StatusTextIsPlainAsciiThatDecodesToUtf8, (const std::string& text)) {
  const std::string encoded = encode_grpc_message(text);
  RC_ASSERT(std::ranges::all_of(encoded, [](char letter) { return letter >= ' ' && letter <= '~'; }));
  RC_ASSERT(percent_decode(encoded) == as_utf8(text));
}

TEST(GrpcFraming, CutsLongStatusTextBetweenCharacters) {
  std::string text = "a";
  for (int count = 0; count < 5000; ++count) text += "€";
  EXPECT_LT(encode_grpc_message(text).size(), 5000);
  EXPECT_TRUE(is_utf8(percent_decode(encode_grpc_message(text))));
}

TEST(Compression, InflatesWhatItDeflatesAndNothingBroken) {
  Setting setting;
  std::string text;
  for (int number = 0; number < 100'000; ++number) text += std::to_string(number * 7919L);
  for (const Encoding encoding : {Encoding::gzip, Encoding::deflate}) {
    const std::string packed = compress(ByteQueue{text}, encoding).to_string();
    EXPECT_EQ(as_text(must(decompress(as_bytes(packed), Intake{setting.services})).bytes.view), text);
    EXPECT_FALSE(decompress(as_bytes(packed).first(packed.size() - 1), Intake{setting.services}));
    EXPECT_FALSE(decompress(as_bytes(packed + "junk"), Intake{setting.services}));
  }
}

TEST(Compression, StopsAtTheLimit) {
  Setting setting;
  const std::string bomb = compress(ByteQueue{std::string(8UZ << 20, '\0')}, Encoding::gzip).to_string();
  EXPECT_EQ(decompress(as_bytes(bomb), Intake{setting.services}).error().code, Errc::too_large);
}

TEST(Compression, FollowsTheClientsPreference) {
  EXPECT_EQ(preferred_encoding("br, deflate, gzip"), Encoding::deflate);
  EXPECT_EQ(preferred_encoding("deflate;q=0.5, GZIP ; q=0.8"), Encoding::gzip);
  EXPECT_EQ(preferred_encoding("gzip;q=0"), Encoding::identity);
  EXPECT_EQ(preferred_encoding(""), Encoding::identity);
}

TEST(Router, CapturesDecodedSegments) {
  Router router;
  router.add({"GET", "/models/{name}/versions/{version}"});
  EXPECT_THAT(router.match("GET", "/models/a%20b%2Fc%/versions/2/")->captures, ElementsAre("a b/c%", "2"));
  EXPECT_TRUE(router.match("HEAD", "/models/a/versions/2"));
  EXPECT_EQ(router.match("POST", "/models/a/versions/2").error().status, 405);
  for (const char* path : {"", "*", "/models//versions/2", "/models/a/versions", "/models/a/versions/2/3"}) {
    EXPECT_EQ(router.match("GET", path).error().status, 404) << path;
  }
}

}  // namespace
}  // namespace portico::transport
