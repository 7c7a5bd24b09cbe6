#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include <gtest/gtest.h>

#include "base/buffer.h"
#include "engines/python/records.h"
#include "tensor/strings.h"

namespace portico::python {
namespace {

auto sample_message() -> Buffer {
  const std::vector<NamedTensor> tensors{
      {"numbers", make_tensor<std::int16_t>(DType::i16, {1, 3}, std::array<std::int16_t, 3>{1, 2, 3})},
      {"words", make_string_tensor({2}, std::array<std::string_view, 2>{"one", ""})}};
  const std::array records{Outgoing{Kind::answer, has_response, 7, "{}", tensors}};
  Buffer message = Buffer::allocate(encoded_size(records));
  encode(records, message.view);
  return message;
}

TEST(PythonRecords, ReadBackAsTheyWereWritten) {
  SharedBytes message = sample_message().freeze();
  const Incoming record = take_record(message).value();
  EXPECT_TRUE(message.view.empty());
  EXPECT_EQ(record.id, 7);
  EXPECT_EQ(record.details, "{}");
  EXPECT_EQ(record.tensors.value().at(0).tensor.values<std::int16_t>().back(), 3);
  EXPECT_EQ(strings_of(record.tensors.value().at(1).tensor).front(), "one");
}

TEST(PythonRecords, AreRefusedIfCutShortAnywhere) {
  const SharedBytes whole = sample_message().freeze();
  for (std::size_t size = 0; size < whole.view.size(); ++size) {
    SharedBytes part = Buffer::copy_of(whole.view.first(size)).freeze();
    EXPECT_FALSE(take_record(part)) << size;
  }
}

TEST(PythonRecords, GiveOnlySoundTensorsWhicheverByteIsWrong) {
  for (std::size_t place = 0; place < sample_message().view.size(); ++place) {
    for (const std::byte wrong : {std::byte{0}, std::byte{13}, std::byte{0x80}, std::byte{0xff}}) {
      Buffer damaged = sample_message();
      damaged.view[place] = wrong;
      SharedBytes message = std::move(damaged).freeze();
      const auto record = take_record(message);
      if (!record || !record->tensors) continue;
      for (const auto& [name, tensor] : *record->tensors) {
        EXPECT_TRUE(Tensor::from_bytes(tensor.type, tensor.shape, tensor.data)) << place;
      }
    }
  }
}

}  // namespace
}  // namespace portico::python
