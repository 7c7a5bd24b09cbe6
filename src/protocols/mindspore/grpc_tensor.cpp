#include "protocols/mindspore/grpc_tensor.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "base/text.h"
#include "protocols/mindspore/wire.h"
#include "schemas/mindspore.pb.h"
#include "tensor/strings.h"

namespace portico::mindspore {
namespace {

namespace proto = ::mindspore::serving::proto;
using Message = proto::Tensor;
constexpr int dims_field = proto::TensorShape::kDimsFieldNumber;

struct TypeRow {
  std::uint64_t number;
  DType type;
};

constexpr auto types = std::to_array<TypeRow>({
    {proto::MS_FLOAT32, DType::f32},
    {proto::MS_BOOL, DType::boolean},
    {proto::MS_INT8, DType::i8},
    {proto::MS_UINT8, DType::u8},
    {proto::MS_INT16, DType::i16},
    {proto::MS_UINT16, DType::u16},
    {proto::MS_INT32, DType::i32},
    {proto::MS_UINT32, DType::u32},
    {proto::MS_INT64, DType::i64},
    {proto::MS_UINT64, DType::u64},
    {proto::MS_FLOAT16, DType::f16},
    {proto::MS_FLOAT64, DType::f64},
    {proto::MS_BYTES, DType::bytes},
    {proto::MS_STRING, DType::bytes},
});

auto number_of(const Tensor& tensor) -> std::uint64_t {
  if (tensor.type == DType::bytes && tensor.is_text) return proto::MS_STRING;
  return std::ranges::find(types, tensor.type, &TypeRow::type)->number;
}

auto type_numbered(std::uint64_t number) -> Result<DType> {
  const auto* row = std::ranges::find(types, number, &TypeRow::number);
  if (row != types.end()) return row->type;
  return invalid("its data type is {}, expected 1 (MS_BOOL) to 14 (MS_BYTES)", static_cast<std::int64_t>(number));
}

auto add_size(std::uint64_t size, Shape& shape) -> Result<void> {
  if (shape.size() == max_rank) return invalid("the shape has more dimensions than the limit of {}", max_rank);
  shape.push_back(static_cast<std::int64_t>(size));
  return {};
}

auto read_shape(Bytes message, Shape& shape) -> Result<void> {
  return wire::for_each_field(message, [&](const wire::Field& field) -> Result<void> {
    if (field.is_integer(dims_field)) return add_size(field.integer, shape);
    if (!field.is_bytes(dims_field)) return {};
    for (auto packed = wire::stream_of(field.bytes); std::cmp_less(packed.CurrentPosition(), field.bytes.size());) {
      std::uint64_t size = 0;
      if (!packed.ReadVarint64(&size)) return wire::malformed();
      PORTICO_TRY(add_size(size, shape));
    }
    return {};
  });
}

auto read_strings(Bytes message, Shape shape, bool is_text, Lease& lease) -> Result<Tensor> {
  PORTICO_ASSIGN(const std::size_t expected, checked_element_count(shape));
  PORTICO_TRY(lease.grow(2 * message.size()));  // An empty string is two bytes there, and four here.
  StringTensorBuilder strings;
  std::size_t count = 0;
  PORTICO_TRY(wire::for_each_field(message, [&](const wire::Field& field) -> Result<void> {
    if (!field.is_bytes(Message::kBytesValFieldNumber)) return {};
    if (is_text && !is_utf8(as_text(field.bytes))) return invalid("string {} is not UTF-8; send it as MS_BYTES", count);
    strings.append(as_text(field.bytes));
    ++count;
    return {};
  }));
  if (count != expected) {
    return invalid("bytes_val has {} elements, expected {} for shape {}", count, expected, describe(shape));
  }
  Tensor tensor = std::move(strings).finish(std::move(shape));
  lease.force(lease.size() - 2 * message.size() + tensor.data.view.size());
  tensor.is_text = is_text;
  return tensor;
}

auto size_of_elements(const Tensor& tensor) -> std::size_t {
  if (tensor.type != DType::bytes) return wire::size_of_bytes(tensor.data.view.size());
  std::size_t size = 0;
  for (Bytes rest = tensor.data.view; !rest.empty();) size += wire::size_of_bytes(take_string(rest).size());
  return size;
}

}  // namespace

auto read_tensor(const SharedBytes& message, Lease& lease) -> Result<Tensor> {
  Shape shape;
  std::uint64_t number = proto::MS_UNKNOWN;
  Bytes data;
  PORTICO_TRY(wire::for_each_field(message.view, [&](const wire::Field& field) -> Result<void> {
    if (field.is_bytes(Message::kShapeFieldNumber)) return read_shape(field.bytes, shape);
    if (field.is_integer(Message::kDtypeFieldNumber)) number = field.integer;
    if (field.is_bytes(Message::kDataFieldNumber)) data = field.bytes;
    if (field.is_bytes(Message::kShmDataFieldNumber)) return invalid("shm_data is not supported; send it in data");
    return {};
  }));
  PORTICO_ASSIGN(const DType type, type_numbered(number));
  if (type == DType::bytes) return read_strings(message.view, std::move(shape), number == proto::MS_STRING, lease);
  PORTICO_ASSIGN(Tensor tensor, Tensor::from_bytes(type, std::move(shape), message.share(data)));
  if (tensor.data.view.data() != data.data()) PORTICO_TRY(lease.grow(data.size()));
  return tensor;
}

auto check_sendable(const NamedTensor& output) -> Result<void> {
  const DType type = output.tensor.type;
  if (type != DType::bf16) return {};
  return fail(Errc::unsupported, "output {} is {}, for which this protocol has no type; call the model over REST",
              quote(output.name), name_of(type));
}

auto size_of_tensor(const Tensor& tensor) -> std::size_t {
  return wire::size_of_bytes(wire::size_of_bytes(packed_size(tensor.shape))) +
         wire::size_of_integer(number_of(tensor)) + size_of_elements(tensor);
}

void put_tensor(ByteQueue& message, int field, const Tensor& tensor) {
  append_field_head(message, field, size_of_tensor(tensor));
  const std::size_t dims_size = packed_size(tensor.shape);
  append_field_head(message, Message::kShapeFieldNumber, wire::size_of_bytes(dims_size));
  append_field_head(message, dims_field, dims_size);
  for (const std::int64_t dimension : tensor.shape) append_varints(message, dimension);
  wire::put_integer(message, Message::kDtypeFieldNumber, number_of(tensor));

  if (tensor.type != DType::bytes) {
    wire::put_bytes(message, Message::kDataFieldNumber, tensor.data);
    return;
  }
  for (Bytes rest = tensor.data.view; !rest.empty();) {
    wire::put_bytes(message, Message::kBytesValFieldNumber, tensor.data.share(as_bytes(take_string(rest))));
  }
}

}  // namespace portico::mindspore
