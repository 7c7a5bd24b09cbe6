#include <ranges>
#include <string>
#include <vector>

#include "base/text.h"
#include "support/manual_executor.h"
#include "support/property.h"
#include "support/results.h"
#include "transport/grpc_framing.h"
#include "transport/multipart.h"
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
  testing::ManualExecutor pool;
  Lane workers{pool, 1};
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

TEST(Intake, MakesRoomForALargeSizeOnlyAsItArrives) {
  Setting setting;
  setting.services.limits = {};
  Intake intake{setting.services};
  must(intake.expect(50'000'000));
  EXPECT_LT(intake.space().size(), 4UZ << 20);
  for (char letter = 'a'; intake.missing() > 0; ++letter) must(intake.append(as_bytes(std::string(2'500'000, letter))));
  const Payload payload = std::move(intake).take();
  EXPECT_EQ(as_text(payload.bytes.view).substr(2'499'999, 2), "ab");
  EXPECT_EQ(as_text(payload.bytes.view).substr(49'999'999), "t");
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

PROPERTY(Multipart, ContentsSurviveWhateverTheyHold, ()) {
  const auto pieces = rc::gen::element<std::string>("\r\n", "--", "\r\n--edgy", "\xff", std::string(1, '\0'));
  const auto files = *rc::gen::container<std::vector<std::vector<std::string>>>(
      rc::gen::scale(0.2, rc::gen::container<std::vector<std::string>>(pieces)));
  std::vector<std::string> contents;
  std::string body;
  for (const auto& file : files) {
    contents.emplace_back(std::from_range, file | std::views::join);
    body += "--edge\r\nContent-Disposition: form-data; name=x\r\n\r\n" + contents.back() + "\r\n";
  }
  body += "--edge--";
  const std::string type = "multipart/form-data; boundary=edge";
  RC_ASSERT(std::ranges::equal(must(parse_multipart_form(type, body, 1000)), contents, {}, &FormPart::content));
  RC_ASSERT(!parse_multipart_form(type, body.substr(0, *rc::gen::inRange(0UZ, body.size())), 1000));
}

TEST(Multipart, FindsTheNameAmongOtherParameters) {
  const std::string body =
      "preamble\r\n--a;b \r\nContent-Type: image/png\r\n"
      "content-disposition: form-data; filename=\"x; name=no\"; NAME=\"yes\"\r\n\r\nhi\r\n--a;b--\r\n";
  const std::string type = R"(Multipart/Form-Data; charset=utf-8; boundary="a;b")";
  EXPECT_THAT(must(parse_multipart_form(type, body, 1)), ElementsAre(FormPart{"yes", "hi"}));
  EXPECT_THAT(message_of(parse_multipart_form(type, body, 0)), HasSubstr("limit of 0"));
  EXPECT_THAT(message_of(parse_multipart_form("multipart/form-data", body, 1)), HasSubstr("no boundary"));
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
