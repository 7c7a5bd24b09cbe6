#include "tensor/tensor.h"

#include <array>
#include <string>
#include <vector>

#include "support/property.h"
#include "support/results.h"
#include "tensor/rows.h"
#include "tensor/strings.h"

namespace portico {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::message_of;
using testing::must;

auto string_tensor(const std::vector<std::string>& elements) -> Tensor {
  return make_string_tensor({std::ssize(elements)}, std::vector<std::string_view>{elements.begin(), elements.end()});
}

TEST(Shape, RefusesWhatCannotBeHeld) {
  EXPECT_THAT(message_of(checked_element_count(Shape{2, -1})), HasSubstr("negative"));
  EXPECT_THAT(message_of(checked_element_count(Shape{1L << 32, 1L << 32})), HasSubstr("overflows"));
  EXPECT_THAT(message_of(checked_element_count(Shape{0, 1L << 40, 1L << 40})), HasSubstr("overflows"));
  EXPECT_THAT(message_of(checked_element_count(Shape(33, 1))), HasSubstr("32"));
  EXPECT_THAT(message_of(checked_element_count(Shape{30'000'000, 0, 3})), HasSubstr("empty rows"));
  EXPECT_EQ(checked_element_count(Shape{0, 30'000'000, 0}), 0);
  EXPECT_EQ(checked_element_count(Shape{}), 1);
  EXPECT_EQ(checked_element_count(Shape{3, 0}), 0);
}

TEST(Tensor, CopiesOnlyMisalignedBytes) {
  const SharedBytes bytes = Buffer::copy_of(as_bytes(std::string(9, '\0'))).freeze();
  EXPECT_EQ(must(Tensor::from_bytes(DType::f32, {2}, bytes.share(bytes.view.first(8)))).data.view.data(),
            bytes.view.data());
  const Tensor copied = must(Tensor::from_bytes(DType::f32, {2}, bytes.share(bytes.view.last(8))));
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(copied.data.view.data()) % alignof(float), 0);
}

TEST(Tensor, RefusesBytesThatDoNotFit) {
  EXPECT_EQ(message_of(Tensor::from_bytes(DType::f32, {2}, {as_bytes("1234567")})),
            "got 7 bytes, expected 8 for FP32 [2]");
  EXPECT_THAT(message_of(Tensor::from_bytes(DType::boolean, {2}, {as_bytes("\1\2")})), HasSubstr("element 1"));
}

PROPERTY(Strings, ReadBackAsWritten, (const std::vector<std::string>& elements)) {
  const Tensor tensor = string_tensor(elements);
  RC_ASSERT(check_strings(tensor.data.view, elements.size()).has_value());
  RC_ASSERT(std::ranges::equal(strings_of(tensor), elements));
}

PROPERTY(Strings, RefuseEveryTruncationAndSpareByte, (const std::vector<std::string>& elements)) {
  const std::string whole{as_text(string_tensor(elements).data.view)};
  const auto kept = *rc::gen::inRange<std::size_t>(0, whole.size() + 5);
  RC_ASSERT(check_strings(as_bytes((whole + std::string(4, '\0')).substr(0, kept)), elements.size()).has_value() ==
            (kept == whole.size()));
}

PROPERTY(Strings, AcceptOnlyWhatEncodesBackToItself, ()) {
  const auto bytes =
      *rc::gen::resize(20, rc::gen::container<std::string>(rc::gen::element('\0', '\0', '\0', '\1', '\2')));
  for (std::int64_t count = 0; count < 6; ++count) {
    if (const auto tensor = Tensor::from_bytes(DType::bytes, {count}, {as_bytes(bytes)})) {
      RC_ASSERT(as_text(make_string_tensor({count}, strings_of(*tensor)).data.view) == bytes);
    }
  }
}

TEST(Rows, JoinAndCutStringsOfAnyLength) {
  const Tensor first = string_tensor({"a", ""});
  const Tensor second = string_tensor({"long one"});
  Tensor joined = join_rows(std::array{&first, &second});
  EXPECT_THAT(strings_of(take_rows(joined, 1)), ElementsAre("a"));
  EXPECT_THAT(strings_of(joined), ElementsAre("", "long one"));
  EXPECT_EQ(joined.shape, Shape{2});
}

}  // namespace
}  // namespace portico
