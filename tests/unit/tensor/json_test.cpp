#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <format>
#include <limits>
#include <string>
#include <vector>

#include "base/text.h"
#include "support/property.h"
#include "support/results.h"
#include "tensor/json_reader.h"
#include "tensor/json_writer.h"
#include "tensor/strings.h"

namespace portico {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::message_of;
using testing::must;

auto read(std::string_view data, DType type, const Shape& shape) -> Result<Tensor> {
  const Buffer text = Buffer::copy_of(as_bytes(std::format(R"({{"data": {}}})", data)));
  ByteBudget budget{1UZ << 30};
  Lease lease{budget};
  Tensor tensor;
  PORTICO_TRY(json::read_document(text.view, [&](json::Object& root) {
    return json::for_each_field(root, [&](std::string_view, json::Value& value) -> Result<void> {
      PORTICO_ASSIGN(tensor, json::read_tensor(value, type, shape, text.view.size(), lease));
      return {};
    });
  }));
  return tensor;
}

auto write(const Tensor& tensor) -> std::string {
  std::string text;
  json::append_elements(text, tensor);
  return text;
}

auto floats(const std::vector<float>& values) -> Tensor {
  return make_tensor<float>(DType::f32, {std::ssize(values)}, values);
}

PROPERTY(Json, EveryTypeReadsBackToTheSameBits, ()) {
  const DType type = dtypes.at(*rc::gen::inRange<std::size_t>(1, dtypes.size() - 1)).type;
  const auto count = *rc::gen::inRange<std::int64_t>(0, 40);
  const auto bytes = *rc::gen::resize(
      100, rc::gen::container<std::vector<std::uint8_t>>(count * width_of(type), rc::gen::arbitrary<std::uint8_t>()));
  Buffer data = Buffer::copy_of(std::as_bytes(std::span{bytes}));
  visit_fixed_width(type, [&]<class T>(std::type_identity<T>) {
    // A NaN's payload is not kept.
    std::ranges::replace_if(data.as<T>(), [](T value) { return std::isnan(static_cast<double>(value)); }, T{});
  });
  const Tensor tensor{type, {count}, std::move(data).freeze()};
  RC_ASSERT(std::ranges::equal(must(read(write(tensor), type, tensor.shape)).data.view, tensor.data.view));
}

PROPERTY(Json, DecimalsOfAnyLengthGiveTheNearestFloat, ()) {
  // Cuts of a number halfway between two floats come as close to a tie as their length allows.
  const float below = std::ldexp(static_cast<float>(*rc::gen::resize(100, rc::gen::inRange(1 << 23, 1 << 24))),
                                 *rc::gen::resize(100, rc::gen::inRange(-60, 8)));
  const double halfway = (static_cast<double>(below) + std::nextafter(below, 2 * below)) / 2;
  for (int digits = 0; digits < 40; ++digits) {
    const std::string number = std::format("{:.{}f}", digits % 2 == 0 ? halfway : -halfway, digits);
    RC_ASSERT(must(read("[" + number + "]", DType::f32, {1})).values<float>()[0] == std::stof(number));
  }
}

TEST(Json, RefusesNumbersThatJsonDoesNotHave) {
  for (const char* text : {"[1.]", "[.5]", "[01]", "[-]", "[+1]", "[1.2.3]", "[1x]", "[0x10]", "[nan]"}) {
    EXPECT_FALSE(read(text, DType::f32, {1})) << text;
  }
}

PROPERTY(Json, AnyBytesReadBack, (const std::vector<std::string>& elements)) {
  const std::vector<std::string_view> views{elements.begin(), elements.end()};
  const std::string text = write(make_string_tensor({std::ssize(views)}, views));
  RC_ASSERT(is_utf8(text));
  RC_ASSERT(std::ranges::equal(strings_of(must(read(text, DType::bytes, {std::ssize(views)}))), elements));
}

PROPERTY(Json, DamagedTextGivesAWholeTensorOrAClearError, ()) {
  std::string text = "[[1.5, -2e3, NaN], [4, 5, 6]]";
  for (int edits = *rc::gen::inRange(1, 4); edits > 0; --edits) {
    text[*rc::gen::inRange<std::size_t>(0, text.size())] = *rc::gen::elementOf(std::string{"[]{},:\"\\-.e0 \xff"});
  }
  const auto tensor = read(text, DType::f32, {2, 3});
  RC_ASSERT((tensor ? tensor->data.view.size() == 24 : tensor.error().code == Errc::invalid_argument));
  RC_ASSERT(is_utf8(message_of(tensor)));
}

TEST(Json, TextThatIsCutShortIsRefusedWhateverFollowsIt) {
  const std::string whole = R"({"x":[{},{"a":{}},[{}]],"data":[{"b64":""},[{}],{}],"y":{"z":{}}} )";
  ByteBudget budget{1000};
  for (std::size_t size = 1; size + 2 < whole.size(); ++size) {
    for (const char after : std::string_view{",:[]{}\"1 "}) {
      const Buffer text = Buffer::copy_of(as_bytes(whole.substr(0, size) + '}' + std::string(8, after)));
      const auto outcome = json::read_document(text.view.first(size + 1), [&](json::Object& root) {
        return json::for_each_field(root, [&](std::string_view key, json::Value& value) {
          Lease lease{budget};
          if (key != "data") return json::skip(value);
          return json::read_tensor(value, DType::bytes, {1}, size, lease).transform([](const Tensor&) {});
        });
      });
      EXPECT_EQ(outcome.has_value(), size == 1 || size == whole.find(R"(,"data)")) << size << after;
    }
  }
}

TEST(Json, SpellsWhatJsonLacks) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const std::string text = "[NaN,Infinity,-Infinity,-0.0,1.0]";
  EXPECT_EQ(write(floats({std::nanf(""), infinity, -infinity, -0.0F, 1})), text);
  EXPECT_EQ(write(must(read(text, DType::f16, {5}))), text);
}

TEST(Json, RoundsAFloatOnceInBothDirections) {
  // Through a double, these digits give the neighbouring float.
  constexpr float awkward = 7.038531e-26F;
  EXPECT_THAT(must(read("[7.038531e-26]", DType::f32, {1})).values<float>(), ElementsAre(awkward));
  EXPECT_EQ(static_cast<float>(std::stod(write(floats({awkward})).substr(1))), awkward);
}

TEST(Json, KeepsTheWholeRangeOf64BitIntegers) {
  for (const auto& [type, text] : {std::pair{DType::u64, "[0,18446744073709551615]"},
                                   std::pair{DType::i64, "[-9223372036854775808,9223372036854775807]"}}) {
    EXPECT_EQ(write(must(read(text, type, {2}))), text);
  }
}

TEST(Json, TakesAnyNestingThatFitsTheShape) {
  for (const char* text : {"[1,2,3,4,5,6]", "[[1,2,3],[4,5,6]]", "[[[1,2,3],[4,5,6]]]", "[[1,2,3,4,5,6]]"}) {
    EXPECT_EQ(write(must(read(text, DType::u8, {1, 2, 3}))), "[1,2,3,4,5,6]");
  }
  EXPECT_EQ(write(must(read("7", DType::u8, {}))), "[7]");
  EXPECT_EQ(write(must(read("[[],[]]", DType::u8, {2, 0}))), "[]");
}

TEST(Json, RefusesDataLaidOutForAnotherShape) {
  EXPECT_THAT(message_of(read("[[1,2],[3,4],[5,6]]", DType::u8, {2, 3})), HasSubstr("does not fit shape [2, 3]"));
  EXPECT_EQ(message_of(read("[1,2,3]", DType::u8, {2})), "data has 3 elements, expected 2 for shape [2]");
  EXPECT_EQ(message_of(read("[1]", DType::u8, {2})), "data has 1 elements, expected 2 for shape [2]");
  EXPECT_THAT(message_of(read("[1]", DType::f64, {1L << 40})), HasSubstr("expected 1099511627776"));
}

TEST(Json, NamesTheElementThatDoesNotFit) {
  EXPECT_EQ(message_of(read("[1, 256]", DType::u8, {2})),
            "element 1 is '256', expected an integer from 0 to 255 for UINT8");
  EXPECT_THAT(message_of(read("[1.5]", DType::i32, {1})), HasSubstr("'1.5', expected an integer"));
  EXPECT_THAT(message_of(read("[1e39]", DType::f32, {1})), HasSubstr("range of FP32"));
  EXPECT_THAT(message_of(read("[70000]", DType::f16, {1})), HasSubstr("range of FP16"));
  EXPECT_THAT(message_of(read(R"(["NaN"])", DType::f32, {1})), HasSubstr("the string 'NaN'"));
  EXPECT_THAT(message_of(read("[1]", DType::boolean, {1})), HasSubstr("true or false"));
  for (const char* text : {R"([{"b64": "!"}])", "[{}]", R"([{"b64": "AA==", "more": [:2]}])"}) {
    EXPECT_THAT(message_of(read(text, DType::bytes, {1})), HasSubstr("base64")) << text;
  }
}

TEST(Json, BoundsNesting) {
  const auto nested = [](std::size_t depth) { return std::string(depth, '[') + "1" + std::string(depth, ']'); };
  EXPECT_TRUE(read(nested(63), DType::u8, {1}));
  EXPECT_THAT(message_of(read(nested(64), DType::u8, {1})), HasSubstr("limit of 64"));
  EXPECT_THAT(message_of(read(nested(100'000), DType::u8, {1})), HasSubstr("limit of 64"));
}

}  // namespace
}  // namespace portico
