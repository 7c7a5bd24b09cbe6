#include "client/client.h"

#include <cmath>
#include <format>
#include <string>

#include <gmock/gmock.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include "client/cast.h"
#include "client/json_text.h"
#include "client/npy.h"
#include "support/results.h"
#include "tensor/json_writer.h"

namespace portico::client {
namespace {

using namespace std::literals;
using ::testing::HasSubstr;
using testing::message_of;
using testing::must;

/// "FP32 [2] [1.0,2.0]", or the error.
auto shown(const Result<Tensor>& tensor) -> std::string {
  if (!tensor) return tensor.error().message;
  std::string text = std::format("{} {} ", name_of(tensor->type), describe(tensor->shape));
  json::append_elements(text, *tensor);
  return text;
}

TEST(Url, NamesAServerOrAModel) {
  EXPECT_EQ(must(parse_url("http://host")), (ModelUrl{"host", 80}));
  EXPECT_EQ(must(parse_url("https://host")), (ModelUrl{.host = "host", .port = 443, .uses_tls = true}));
  EXPECT_EQ(must(parse_url("HTTP://[::1]:8000/")), (ModelUrl{"::1", 8000}));
  EXPECT_EQ(must(parse_url("http://h:1/v2/models/infer")), (ModelUrl{"h", 1, "infer"}));
  EXPECT_EQ(must(parse_url("http://h:1/v2/models/m/infer/")), (ModelUrl{"h", 1, "m"}));
  EXPECT_EQ(must(parse_url("http://h:1/v2/models/a%2Fb/versions/3/infer")), (ModelUrl{"h", 1, "a/b", "3"}));
}

TEST(Url, KeepsANameInsideItsSegment) {
  const ModelUrl url{"::1", 1, "a/b?\r\n", "2"};
  EXPECT_EQ(url.authority() + url.path(), "[::1]:1/v2/models/a%2Fb%3F%0D%0A/versions/2");
}

TEST(Url, SaysWhatIsWrong) {
  for (const auto& [text, reason] : {
           std::pair{"grpc://h", "'grpc' URLs are not supported"},
           {"http://", "the host is ''"},
           {"http://h\r\nX/", "the host is"},
           {"http://h:65536", "the port is '65536'"},
           {"http://me@h", "user name"},
           {"http://h/v1/models/m", "expected none or /v2/models/NAME"},
           {"http://h/v2/models/m/versions", "expected none or /v2/models/NAME"},
           {"http://h/v2/models/m/infer?top=1", "query"},
           {"http://h/v2/models/m%", "two hexadecimal digits"},
           {"http://h/v2/models/m%4", "two hexadecimal digits"},
       }) {
    EXPECT_THAT(message_of(parse_url(text)), HasSubstr(reason)) << text;
  }
}

auto npy(std::string_view type, std::string_view shape, std::string_view data) -> std::string {
  const auto header = std::format("{{'descr': '{}', 'fortran_order': True, 'shape': {}, }}\n", type, shape);
  return std::format("\x93NUMPY\1{}{}{}{}{}", '\0', static_cast<char>(header.size()), '\0', header, data);
}

TEST(Npy, RefusesEveryTruncation) {
  const std::string file = npy(">i2", "(2, 2)", "\0\1\0\3\0\2\1\0"sv);
  EXPECT_EQ(shown(read_npy(file)), "INT16 [2, 2] [1,2,3,256]");
  for (std::size_t size = 0; size < file.size(); ++size) EXPECT_FALSE(read_npy(file.substr(0, size))) << size;
}

TEST(Npy, TrustsNoSizeInTheHeader) {
  EXPECT_THAT(shown(read_npy(npy("<f4", "(1000000000000,)", "1234"))), HasSubstr("4 bytes of data"));
  EXPECT_THAT(shown(read_npy(npy("<U4000000000", "(4611686018,)", ""))), HasSubstr("0 bytes of data"));
  EXPECT_THAT(shown(read_npy(npy("|S0", "(1000000000000,)", ""))), HasSubstr("'S0'"));
  EXPECT_FALSE(read_npy(npy("<f4", "(-1,)", "")));
  EXPECT_EQ(shown(read_npy(npy("<f4", "(0, 3)", ""))), "FP32 [0, 3] []");
}

TEST(JsonTensor, TakesItsShapeFromTheNesting) {
  EXPECT_EQ(shown(read_json_tensor("-2", DType::f32)), "FP32 [] [-2.0]");
  EXPECT_EQ(shown(read_json_tensor("[[1, NaN],\r\n[3, 4]]", DType::f32)), "FP32 [2, 2] [1.0,NaN,3.0,4.0]");
  EXPECT_EQ(shown(read_json_tensor("[[], []]", DType::i8)), "INT8 [2, 0] []");
  EXPECT_EQ(shown(read_json_tensor(R"(["a", {"b64": "Yg=="}])", DType::u8)), R"(BYTES [2] ["a","b"])");
}

TEST(JsonTensor, RefusesWhatIsNotOneRegularArray) {
  EXPECT_THAT(shown(read_json_tensor("[[1, 2], [3], [4, 5, 6]]", DType::f32)), HasSubstr("ragged"));
  EXPECT_THAT(shown(read_json_tensor("[[1], 2]", DType::f32)), HasSubstr("ragged"));
  EXPECT_THAT(shown(read_json_tensor(std::string(40, '[') + std::string(40, ']'), DType::f32)), HasSubstr("limit"));
  for (const auto* text : {"[1, 2", "[1 2]", "[1]]", "[1] 2", "[1,]", R"([1], "data": [2])", R"([1, "a"])", "[1]}"}) {
    EXPECT_FALSE(read_json_tensor(text, DType::f32)) << text;
  }
}

auto converted(std::string_view values, DType from, DType to) -> std::string {
  return shown(cast(must(read_json_tensor(values, from)), to));
}

TEST(Cast, KeepsValuesOrFails) {
  EXPECT_EQ(converted("[-128, 127]", DType::i64, DType::i8), "INT8 [2] [-128,127]");
  EXPECT_EQ(converted("[0, 1]", DType::f32, DType::boolean), "BOOL [2] [false,true]");
  EXPECT_EQ(converted("[NaN, -Infinity, 0.5]", DType::f32, DType::f16), "FP16 [3] [NaN,-Infinity,0.5]");
  EXPECT_THAT(converted("[1, -1]", DType::i8, DType::u64), HasSubstr("element 1, which is -1"));
  EXPECT_THAT(converted("16777217", DType::i32, DType::f32), HasSubstr("cannot hold"));
  EXPECT_THAT(converted("9007199254740993", DType::i64, DType::f64), HasSubstr("cannot hold"));
  EXPECT_THAT(converted("9223372036854775808", DType::f64, DType::i64), HasSubstr("cannot hold"));
  EXPECT_THAT(converted("0.5", DType::f64, DType::i32), HasSubstr("cannot hold"));
  EXPECT_THAT(converted("NaN", DType::f64, DType::i32), HasSubstr("cannot hold"));
  EXPECT_THAT(converted("0.1", DType::f32, DType::f16), HasSubstr("cannot hold"));
}

TEST(Cast, RoundsDoublesWithinRange) {
  EXPECT_EQ(converted("0.1", DType::f64, DType::f32), "FP32 [] [0.1]");
  EXPECT_THAT(converted("1e39", DType::f64, DType::f32), HasSubstr("cannot hold"));
}

auto reply_of(const std::string& json, const std::string& binary = "") -> Result<Reply> {
  return decode_reply({json + binary, json.size()});
}

TEST(Reply, HasBinaryAndJsonOutputsWithKeysInAnyOrder) {
  const std::string json = R"({"outputs": [
      {"parameters": {"binary_data_size": 2}, "shape": [2], "datatype": "UINT8", "name": "a"},
      {"data": [7], "parameters": {}, "shape": [], "datatype": "INT8", "name": "b"}]})";
  const Reply reply = must(reply_of(json, "\1\2"));
  EXPECT_EQ(shown(reply.outputs.at(0).tensor), "UINT8 [2] [1,2]");
  EXPECT_EQ(shown(reply.outputs.at(1).tensor), "INT8 [] [7]");
  EXPECT_THAT(message_of(reply_of(json, "\1")), HasSubstr("output 'a': got 1 bytes"));
}

TEST(Reply, HasARankingForEachRow) {
  const Reply reply = must(reply_of(R"({"predictions": [[[{"label": "cat", "index": 3, "score": 0.5}],
                                                         [{"label": null, "index": 9, "score": NaN}]]]})"));
  ASSERT_EQ(reply.rankings.size(), 2);
  EXPECT_EQ(reply.rankings[0].predictions.at(0).label, "cat");
  EXPECT_EQ(reply.rankings[1].position, (Shape{0, 1}));
  const Prediction& unnamed = reply.rankings[1].predictions.at(0);
  EXPECT_TRUE(!unnamed.label && unnamed.index == 9 && std::isnan(unnamed.score));
}

TEST(Request, KeepsAllButItsOutputs) {
  EXPECT_EQ(must(with_output(R"({"id":"7","outputs":[{"name":"a"}],"inputs":[NaN]})", "b")),
            R"({"outputs":[{"name":"b"}],"id":"7","inputs":[NaN]})");
}

TEST(Client, GivesUpOnAServerThatNeverAnswers) {
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  ASSERT_EQ(bind(listener, reinterpret_cast<sockaddr*>(&address), size), 0);
  ASSERT_EQ(listen(listener, 1), 0);
  getsockname(listener, reinterpret_cast<sockaddr*>(&address), &size);

  Client client{{"127.0.0.1", ntohs(address.sin_port), "m"}, {.timeouts = {.answer = 1ms}}};
  EXPECT_THAT(message_of(client.metadata()), HasSubstr("within 0.001 s"));
  close(listener);
}

}  // namespace
}  // namespace portico::client
