#include <format>
#include <string>
#include <vector>

#include "support/results.h"
#include "transport/fake_connection.h"

namespace portico::transport {
namespace {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::EndsWith;
using testing::FakeConnection;
using ::testing::HasSubstr;
using ::testing::StartsWith;

auto post(std::string_view path, std::string_view body, std::string_view headers = "") -> std::string {
  return std::format("POST {} HTTP/1.1\r\nHost: x\r\n{}Content-Length: {}\r\n\r\n{}", path, headers, body.size(), body);
}

auto ok(std::string_view body) -> std::string {
  return std::format("HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\r\n{}", body.size(),
                     body);
}

class Http1 : public ::testing::Test {
 protected:
  Http1() {
    router.add({"POST", "/echo", [](const HttpRequest& request, const HttpResponder& responder) {
                  responder.respond({.body = ByteQueue{std::string{as_text(request.body.bytes.view)}}});
                }});
    router.add({"POST", "/hold",
                [this](const HttpRequest& request, HttpResponder responder) {
                  held_body = request.body.bytes;
                  held.push_back(std::move(responder));
                },
                "offset"});
  }

  auto reply_to(std::string_view request, Limits limits = {}) -> std::string {
    FakeConnection connection{make_http1_session, router, limits};
    connection.receive(request);
    return connection.take_output();
  }

  Router router;
  std::vector<HttpResponder> held;
  SharedBytes held_body;
};

TEST_F(Http1, RequestsSplitAtEveryOffsetGetTheSameReplies) {
  const std::string wire = post("/echo", "first") + "\r\n" +
                           "POST /echo HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"
                           "3;note=1\r\nsec\r\n3\r\nond\r\n0\r\nTrailer: x\r\n\r\n" +
                           post("/echo", "");
  const std::string expected = ok("first") + ok("second") + ok("");
  for (std::size_t offset = 0; offset <= wire.size(); ++offset) {
    FakeConnection connection{make_http1_session, router};
    connection.receive(wire.substr(0, offset));
    connection.receive(wire.substr(offset));
    EXPECT_EQ(connection.take_output(), expected) << offset;
  }
  FakeConnection connection{make_http1_session, router};
  for (const char byte : wire) connection.receive({&byte, 1});
  EXPECT_EQ(connection.take_output(), expected);
}

TEST_F(Http1, APipelinedRequestWaitsForTheOneBeforeIt) {
  FakeConnection connection{make_http1_session, router};
  connection.receive(post("/hold", "") + post("/echo", "after"));
  EXPECT_EQ(connection.take_output(), "");
  held.at(0).respond({.body = ByteQueue{"before"}});
  EXPECT_EQ(connection.take_output(), ok("before") + ok("after"));
}

TEST_F(Http1, AClientThatDoesNotReadIsNotReadFrom) {
  std::string wire;
  for (int count = 0; count < 1000; ++count) wire += post("/echo", std::string(5000, 'x'));
  FakeConnection connection{make_http1_session, router};
  EXPECT_LT(connection.receive(wire), 2 * output_high_water);
}

TEST_F(Http1, BinaryDataArrivesAligned) {
  reply_to(post("/hold", std::string(100'000, 'x'), "Offset: 37\r\n"));
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(&held_body.view[37]) % Buffer::alignment, 0);
}

TEST_F(Http1, ALeavingClientCancelsItsRequest) {
  FakeConnection connection{make_http1_session, router};
  connection.receive(post("/hold", "x"));
  EXPECT_FALSE(held.at(0).cancellation().stop_requested());
  connection.session.reset();
  EXPECT_TRUE(held.at(0).cancellation().stop_requested());
  held.at(0).respond({});
  EXPECT_TRUE(connection.output().empty());
}

TEST_F(Http1, BytesCountAsTheyArriveAndSilenceEndsTheRequest) {
  FakeConnection connection{make_http1_session, router};
  connection.receive("POST /echo HTTP/1.1\r\nContent-Length: 50000000\r\n\r\n12345");
  EXPECT_EQ(connection.budget.used(), 5);
  connection.pass_time(59s);
  connection.receive("6");
  connection.pass_time(59s);
  EXPECT_EQ(connection.take_output(), "");
  connection.pass_time(1s);
  EXPECT_THAT(connection.take_output(), AllOf(StartsWith("HTTP/1.1 408"), HasSubstr("--read-timeout")));
  EXPECT_TRUE(connection.session->finished());
  EXPECT_EQ(connection.budget.used(), 0);
}

TEST_F(Http1, WaitingOrIdlingIsNotSilence) {
  FakeConnection connection{make_http1_session, router};
  connection.receive(post("/hold", "x"));
  connection.pass_time(1h);
  held.at(0).respond({});
  connection.pass_time(1h);
  EXPECT_EQ(connection.take_output(), ok(""));
  EXPECT_FALSE(connection.session->finished());
}

TEST_F(Http1, ConsentsToABodyOnlyIfItWouldBeTaken) {
  const std::string head = "POST /echo HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 11\r\n\r\n";
  EXPECT_EQ(reply_to(head), "HTTP/1.1 100 Continue\r\n\r\n");
  EXPECT_THAT(reply_to(head, {.max_request_size = 10}), StartsWith("HTTP/1.1 413"));
}

TEST_F(Http1, RefusesUnclearFramingAndCloses) {
  for (const char* rest : {"Content-Length: 1\r\nContent-Length: 2\r\n\r\nxx", "Content-Length: -1\r\n\r\n",
                           "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
                           "Transfer-Encoding: gzip\r\n\r\n", "Transfer-Encoding: chunked\r\n\r\nzz\r\n"}) {
    EXPECT_THAT(reply_to(std::string{"POST /echo HTTP/1.1\r\n"} + rest),
                AllOf(StartsWith("HTTP/1.1 400"), HasSubstr("Connection: close")))
        << rest;
  }
}

TEST_F(Http1, BoundsHeadersAndChunkLines) {
  const std::string filler(100'000, 'x');
  EXPECT_THAT(reply_to(post("/echo", "fits", "Big: " + filler.substr(0, 60'000) + "\r\n")), EndsWith("fits"));
  EXPECT_THAT(reply_to(post("/echo", "", "Big: " + filler + "\r\n")), StartsWith("HTTP/1.1 431"));
  EXPECT_THAT(reply_to("POST /echo HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1;" + filler),
              StartsWith("HTTP/1.1 400"));
}

TEST_F(Http1, ABodyRefusedForLackOfRoomIsSkippedHoweverItIsSplit) {
  const std::string wire = post("/echo", post("/echo", "inside")) + post("/echo", "next");
  for (std::size_t offset = 0; offset < wire.size(); ++offset) {
    FakeConnection connection{make_http1_session, router, {}, 100};
    Lease others{connection.budget};
    others.force(90);
    connection.receive(wire.substr(0, offset));
    connection.receive(wire.substr(offset));
    const std::string output = connection.take_output();
    EXPECT_THAT(output, AllOf(StartsWith("HTTP/1.1 503"), EndsWith("}" + ok("next")))) << offset;
    EXPECT_FALSE(output.contains("inside"));
  }
}

TEST_F(Http1, ALargeHeadCountsFromItsArrivalUntilItIsAnswered) {
  const std::string wire = post("/hold", "", "Big: " + std::string(50'000, 'x') + "\r\n");
  FakeConnection connection{make_http1_session, router};
  connection.receive(wire.substr(0, 40'000));
  EXPECT_EQ(connection.budget.used(), 40'000);
  connection.receive(wire.substr(40'000));
  EXPECT_EQ(connection.budget.used(), wire.size());
  held.at(0).respond({});
  EXPECT_EQ(connection.take_output(), ok(""));
  EXPECT_EQ(connection.budget.used(), 0);
}

TEST_F(Http1, AFullBudgetRefusesALargeHeadButNotASmallOne) {
  FakeConnection connection{make_http1_session, router};
  Lease others{connection.budget};
  others.force(connection.budget.capacity());
  connection.receive(std::string(20'000, '\n') + post("/echo", ""));
  EXPECT_EQ(connection.take_output(), ok(""));
  connection.receive("POST /echo HTTP/1.1\r\nBig: " + std::string(20'000, 'x'));
  EXPECT_THAT(connection.take_output(), AllOf(StartsWith("HTTP/1.1 503"), HasSubstr("Retry-After")));
  EXPECT_TRUE(connection.session->finished());
}

TEST_F(Http1, ALargeReplyIsRefusedWhileOthersOverdrawTheBudget) {
  FakeConnection connection{make_http1_session, router};
  connection.receive(post("/hold", ""));
  Lease others{connection.budget};
  others.force(connection.budget.capacity() + 1);
  held.at(0).respond({.body = ByteQueue{std::string(100'000, 'x')}});
  EXPECT_THAT(connection.take_output(), AllOf(StartsWith("HTTP/1.1 503"), HasSubstr("Retry-After")));
}

TEST_F(Http1, ADrainWaitsBrieflyForAnIdleClientsLastRequest) {
  for (const bool one_comes : {true, false}) {
    FakeConnection connection{make_http1_session, router};
    connection.session->drain();
    connection.pass_time(last_request_wait - 1ms);
    if (one_comes) connection.receive(post("/echo", "last"));
    connection.pass_time(1ms);
    EXPECT_EQ(connection.take_output().ends_with("Connection: close\r\n\r\nlast"), one_comes);
    EXPECT_TRUE(connection.session->finished());
  }
}

TEST_F(Http1, ADrainFinishesTheRequestThatHasBegun) {
  FakeConnection connection{make_http1_session, router};
  const std::string request = post("/echo", "last");
  connection.receive(request.substr(0, 10));
  connection.session->drain();
  connection.receive(request.substr(10));
  EXPECT_THAT(connection.take_output(), EndsWith("Connection: close\r\n\r\nlast"));
  EXPECT_TRUE(connection.session->finished());
}

}  // namespace
}  // namespace portico::transport
