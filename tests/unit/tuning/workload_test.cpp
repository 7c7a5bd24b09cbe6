#include "tuning/workload.h"

#include <cmath>
#include <vector>

#include <gmock/gmock.h>

#include "support/results.h"
#include "tuning/answers.h"

namespace portico::tuning {
namespace {

using ::testing::HasSubstr;
using testing::message_of;
using testing::must;

auto floats(const std::vector<float>& values) -> std::vector<NamedTensor> {
  return {{"y", make_tensor<float>(DType::f32, {std::ssize(values)}, values)}};
}

auto make_up(const std::vector<std::string_view>& texts, std::vector<NamedTensor> given = {}) -> Result<Workload> {
  const std::vector<client::TensorMetadata> inputs{
      {"ids", DType::i64, {-1, -1}}, {"mask", DType::i64, {-1, -1}}, {"y", DType::f32, {-1}}};
  std::vector<WantedShape> shapes;
  for (const std::string_view text : texts) {
    PORTICO_ASSIGN(shapes.emplace_back(), parse_shape(text));
  }
  return make_up_inputs({.given = std::move(given)}, inputs, shapes);
}

TEST(Workload, AShapeGoesToTheInputThatItNamesOrToAllThatItFits) {
  EXPECT_EQ(must(make_up({"2x16", "mask=[2, 8]"})).describe(),
            "ids: INT64 [2, 16], made up; mask: INT64 [2, 8], made up; y: FP32 [1], made up");
  EXPECT_EQ(must(make_up({"ids=1,4"}, floats({1, 2}))).describe(), "y: FP32 [2]; ids: INT64 [1, 4], made up");
}

TEST(Workload, MistakesAreNamed) {
  EXPECT_THAT(message_of(make_up({})), HasSubstr("input 'ids' is [-1, -1], and its free sizes decide the speed"));
  EXPECT_THAT(message_of(make_up({"1,2,3"})), HasSubstr("fits no input"));
  EXPECT_THAT(message_of(make_up({"z=1"})), HasSubstr("'ids', 'mask', 'y'"));
  EXPECT_THAT(message_of(make_up({"y=1"}, floats({1}))), HasSubstr("both a value and a --shape"));
  EXPECT_THAT(message_of(make_up({"100000,100000"})), HasSubstr("limit of 1 GiB"));
  for (const std::string_view text : {"", "x=", "1,-1", "0", "1.5", "a,b", "99999999999999999999"}) {
    EXPECT_THAT(message_of(parse_shape(text)), HasSubstr("expected positive sizes")) << text;
  }
}

TEST(Workload, JsonHoldsTheValues) {
  EXPECT_EQ(Workload{floats({1.5, -2})}.request(Encoding::json).json(),
            R"({"inputs":[{"name":"y","datatype":"FP32","shape":[2],"data":[1.5,-2.0]}]})");
}

TEST(Workload, VariationsHaveOtherValuesAndMoreRows) {
  const Workload workload = must(make_up({"1,64"}));
  const auto redraws = workload.redraws();
  ASSERT_EQ(redraws.size(), 3);
  const client::Body other = redraws.front().request(Encoding::binary);
  const client::Body own = workload.request(Encoding::binary);
  EXPECT_EQ(other.json(), own.json());
  EXPECT_NE(other.binary(), own.binary());
  EXPECT_THAT(workload.followed_by(redraws.back()).json(), HasSubstr("[2,64]"));
}

TEST(Answers, AnErrorIsRelativeToTheValueOrToTheMeanSize) {
  EXPECT_DOUBLE_EQ(compare_answers(floats({8, 0, 0, 0}), floats({9, 0, 0, 0})).error, 0.125);
  EXPECT_DOUBLE_EQ(compare_answers(floats({2, 0, 0, 0}), floats({2, 0.25, 0, 0})).error, 0.5);
  EXPECT_DOUBLE_EQ(compare_answers(floats({-1e9, 2}), floats({-1e9, 3})).error, 0.5);
  EXPECT_DOUBLE_EQ(compare_answers(floats({INFINITY, NAN, 2}), floats({INFINITY, NAN, 3})).error, 0.5);
}

TEST(Answers, AreJoinedByRows) {
  EXPECT_EQ(compare_answers(join_answers(floats({1, 2}), floats({3})).value(), floats({1, 2, 3})).error, 0);
  const float value = 1;
  const std::vector<NamedTensor> scalar{{"y", make_tensor<float>(DType::f32, {}, {&value, 1})}};
  EXPECT_FALSE(join_answers(scalar, scalar));
  EXPECT_FALSE(join_answers(floats({1}), {}));
}

TEST(Answers, WhatIsNotAMatterOfDegreeIsInfinite) {
  const auto integer = [](std::int32_t value) {
    return std::vector<NamedTensor>{{"y", make_tensor<std::int32_t>(DType::i32, {1}, {&value, 1})}};
  };
  EXPECT_EQ(compare_answers(integer(1'000'000), integer(1'000'000)).error, 0);
  EXPECT_EQ(compare_answers(integer(1'000'000), integer(1'000'001)).error, INFINITY);
  for (const auto& other : {floats({NAN}), floats({INFINITY}), floats({1, 1}), integer(1), {}}) {
    EXPECT_EQ(compare_answers(floats({1}), other).error, INFINITY);
    EXPECT_EQ(compare_answers(other, floats({1})).error, INFINITY);
  }
}

}  // namespace
}  // namespace portico::tuning
