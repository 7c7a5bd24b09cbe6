#pragma once

// Protobuf messages, a field at a time. Parsing into objects would copy every tensor, and would let two bytes on the
// wire become a hundred in memory.

#include <cstddef>
#include <cstdint>
#include <utility>

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include "base/byte_queue.h"
#include "base/result.h"
#include "schemas/wire_fields.h"

namespace portico::mindspore::wire {

using google::protobuf::internal::WireFormatLite;
using google::protobuf::io::CodedInputStream;
using google::protobuf::io::CodedOutputStream;

constexpr auto integer_tag(int number) -> std::uint32_t {
  return WireFormatLite::MakeTag(number, WireFormatLite::WIRETYPE_VARINT);
}

struct Field {
  std::uint32_t tag = 0;
  std::uint64_t integer = 0;
  Bytes bytes;  ///< Of a string, a message or packed numbers.

  auto is_bytes(int number) const -> bool { return tag == delimited_tag(number); }
  auto is_integer(int number) const -> bool { return tag == integer_tag(number); }
};

inline auto malformed() -> Failure {
  return invalid("the message is not a valid PredictRequest: its protobuf encoding is broken");
}

inline auto stream_of(Bytes bytes) -> CodedInputStream {
  return CodedInputStream{reinterpret_cast<const std::uint8_t*>(bytes.data()), static_cast<int>(bytes.size())};
}

inline auto read_field(CodedInputStream& input, Bytes message, Field& field) -> bool {
  field.tag = input.ReadTag();
  if (WireFormatLite::GetTagFieldNumber(field.tag) == 0) return false;
  const auto type = WireFormatLite::GetTagWireType(field.tag);
  if (type == WireFormatLite::WIRETYPE_VARINT) return input.ReadVarint64(&field.integer);
  if (type != WireFormatLite::WIRETYPE_LENGTH_DELIMITED) return WireFormatLite::SkipField(&input, field.tag);
  int size = 0;
  if (!input.ReadVarintSizeAsInt(&size) || !input.Skip(size)) return false;
  field.bytes = message.first(input.CurrentPosition()).last(size);
  return true;
}

/// Calls `visit(field)` until it fails.
template <class Visit>
auto for_each_field(Bytes message, Visit visit) -> Result<void> {
  if (!std::in_range<int>(message.size())) return fail(Errc::too_large, "a protobuf message must be under 2 GiB");
  CodedInputStream input = stream_of(message);
  while (std::cmp_less(input.CurrentPosition(), message.size())) {
    Field field;
    if (!read_field(input, message, field)) return malformed();
    PORTICO_TRY(visit(field));
  }
  return {};
}

// What a field takes on the wire. Every number here is under 16, so a tag is one byte.
inline auto size_of_integer(std::uint64_t value) -> std::size_t { return 1 + CodedOutputStream::VarintSize64(value); }
inline auto size_of_bytes(std::size_t size) -> std::size_t { return size_of_integer(size) + size; }

inline void put_integer(ByteQueue& message, int number, std::uint64_t value) {
  append_varints(message, integer_tag(number), value);
}

inline void put_bytes(ByteQueue& message, int number, const SharedBytes& bytes) {
  append_field_head(message, number, bytes.view.size());
  message.append(bytes);
}

}  // namespace portico::mindspore::wire
