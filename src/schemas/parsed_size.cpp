#include "schemas/parsed_size.h"

#include <cstdint>

#include <google/protobuf/descriptor.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format.h>

namespace portico {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::internal::WireFormat;
using google::protobuf::internal::WireFormatLite;

constexpr std::size_t object_size = 128;
constexpr std::size_t integer_size = 8;
constexpr int deepest = 100;  // Where protobuf's own parser gives up.

auto size_of_message(Bytes wire, const Descriptor& type, int depth) -> std::size_t;

auto size_of_contents(Bytes contents, const FieldDescriptor* field, int depth) -> std::size_t {
  if (field && field->message_type()) return size_of_message(contents, *field->message_type(), depth + 1);
  const bool holds_varints =
      field != nullptr && WireFormat::WireTypeForFieldType(field->type()) == WireFormatLite::WIRETYPE_VARINT;
  return contents.size() * (holds_varints ? integer_size : 1);
}

auto size_of_message(Bytes wire, const Descriptor& type, int depth) -> std::size_t {
  google::protobuf::io::CodedInputStream input{reinterpret_cast<const std::uint8_t*>(wire.data()),
                                               static_cast<int>(wire.size())};
  std::size_t total = 0;
  for (std::uint32_t tag = 0; depth < deepest && (tag = input.ReadTag()) != 0;) {
    const int start = input.CurrentPosition();
    if (WireFormatLite::GetTagWireType(tag) != WireFormatLite::WIRETYPE_LENGTH_DELIMITED) {
      if (!WireFormatLite::SkipField(&input, tag)) break;
      total += 2 * integer_size * (input.CurrentPosition() - start);
      continue;
    }
    int size = 0;
    if (!input.ReadVarintSizeAsInt(&size) || !input.Skip(size)) break;
    const FieldDescriptor* field = type.FindFieldByNumber(WireFormatLite::GetTagFieldNumber(tag));
    total += object_size + size_of_contents(wire.first(input.CurrentPosition()).last(size), field, depth);
  }
  return total;
}

}  // namespace

auto parsed_size(Bytes wire, const Descriptor& type) -> std::size_t { return size_of_message(wire, type, 0); }

}  // namespace portico
