#pragma once

// Fields that bypass protobuf's parser and serialiser, which would copy their bytes.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include "base/byte_queue.h"
#include "base/bytes.h"

namespace portico {

/// The tag of a bytes, string, packed or message field.
constexpr auto delimited_tag(int field) -> std::uint32_t {
  using google::protobuf::internal::WireFormatLite;
  return WireFormatLite::MakeTag(field, WireFormatLite::WIRETYPE_LENGTH_DELIMITED);
}

/// What such a field takes in all, with `size` bytes in it.
inline auto field_size(int field, std::size_t size) -> std::size_t {
  using google::protobuf::io::CodedOutputStream;
  return CodedOutputStream::VarintSize32(delimited_tag(field)) + CodedOutputStream::VarintSize64(size) + size;
}

/// What these numbers take as the contents of a packed field.
inline auto packed_size(std::span<const std::int64_t> numbers) -> std::size_t {
  std::size_t size = 0;
  for (const std::int64_t number : numbers) size += google::protobuf::io::CodedOutputStream::VarintSize64(number);
  return size;
}

inline auto begin_message() -> ByteQueue {
  constexpr std::size_t usual_size = 256;
  std::string text;
  text.reserve(usual_size);
  return ByteQueue{std::move(text)};
}

void append_varints(ByteQueue& message, auto... values) {
  constexpr std::size_t longest_varint = 10;
  std::array<std::uint8_t, longest_varint * sizeof...(values)> encoded;
  std::uint8_t* end = encoded.data();
  ((end = google::protobuf::io::CodedOutputStream::WriteVarint64ToArray(values, end)), ...);
  message.append(as_text(std::as_bytes(std::span{encoded.data(), end})));
}

/// What precedes a field's `size` bytes.
inline void append_field_head(ByteQueue& message, int field, std::size_t size) {
  append_varints(message, delimited_tag(field), size);
}

inline void append_text_field(ByteQueue& message, int field, std::string_view text) {
  append_field_head(message, field, text.size());
  message.append(text);
}

/// Calls `on_field(contents)` wherever that field occurs, and `on_others(fields)` for each run of other fields. False
/// if one of them returns false, or if the message, which must be under 2 GiB, is malformed.
template <class OnField, class OnOthers>
auto split_fields(Bytes message, int field, OnField on_field, OnOthers on_others) -> bool {
  google::protobuf::io::CodedInputStream input{reinterpret_cast<const std::uint8_t*>(message.data()),
                                               static_cast<int>(message.size())};
  const auto position = [&] { return static_cast<std::size_t>(input.CurrentPosition()); };
  std::size_t run_start = 0;
  const auto end_run = [&](std::size_t end) {
    return end == run_start || on_others(message.subspan(run_start, end - run_start));
  };
  while (position() < message.size()) {
    const std::size_t field_start = position();
    if (const std::uint32_t tag = input.ReadTag(); tag != delimited_tag(field)) {
      if (!google::protobuf::internal::WireFormatLite::SkipField(&input, tag)) return false;
      continue;
    }
    int size = 0;
    if (!input.ReadVarintSizeAsInt(&size) || !input.Skip(size) || !end_run(field_start)) return false;
    run_start = position();
    if (!on_field(message.first(run_start).last(size))) return false;
  }
  return end_run(message.size());
}

/// The contents of a short field near the start of a message, or none. It costs little however large the message is.
inline auto leading_field(Bytes message, int field) -> Bytes {
  constexpr std::size_t farthest = 4UZ << 10;
  Bytes found;
  const auto keep_and_stop = [&](Bytes contents) {
    found = contents;
    return false;
  };
  split_fields(message.first(std::min(message.size(), farthest)), field, keep_and_stop, [](Bytes) { return true; });
  return found;
}

}  // namespace portico
