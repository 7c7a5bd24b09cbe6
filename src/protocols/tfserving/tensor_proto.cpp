#include "protocols/tfserving/tensor_proto.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <string>
#include <utility>

#include "base/text.h"
#include "schemas/wire_fields.h"
#include "tensor/strings.h"

namespace portico::tfserving {
namespace {

using tensorflow::TensorProto;

struct TypeRow {
  DType type;
  tensorflow::DataType wire;
  std::string_view list;
  int raw_list = 0;  ///< The list's number, if its packed form is the elements as they lie in memory.
};

constexpr std::array<TypeRow, dtypes.size()> types{{
    {DType::boolean, tensorflow::DT_BOOL, "bool_val", TensorProto::kBoolValFieldNumber},
    {DType::u8, tensorflow::DT_UINT8, "int_val"},
    {DType::u16, tensorflow::DT_UINT16, "int_val"},
    {DType::u32, tensorflow::DT_UINT32, "uint32_val"},
    {DType::u64, tensorflow::DT_UINT64, "uint64_val"},
    {DType::i8, tensorflow::DT_INT8, "int_val"},
    {DType::i16, tensorflow::DT_INT16, "int_val"},
    {DType::i32, tensorflow::DT_INT32, "int_val"},
    {DType::i64, tensorflow::DT_INT64, "int64_val"},
    {DType::f16, tensorflow::DT_HALF, "half_val"},
    {DType::bf16, tensorflow::DT_BFLOAT16, "half_val"},
    {DType::f32, tensorflow::DT_FLOAT, "float_val", TensorProto::kFloatValFieldNumber},
    {DType::f64, tensorflow::DT_DOUBLE, "double_val", TensorProto::kDoubleValFieldNumber},
    {DType::bytes, tensorflow::DT_STRING, "string_val"},
}};
static_assert(std::ranges::equal(types, dtypes, {}, &TypeRow::type, &DTypeRow::type));

auto row_of(DType type) -> const TypeRow& { return types[std::to_underlying(type)]; }

/// Calls `visit(std::type_identity<T>{}, list)` with the C++ type of an element's bits, and the list for that type.
template <class Visit>
auto visit_list(TensorProto& fields, DType type, Visit visit) -> decltype(auto) {
  using std::type_identity;
  // clang-format off
  switch (type) {
    case DType::boolean: return visit(type_identity<bool>{}, *fields.mutable_bool_val());
    case DType::u8:      return visit(type_identity<std::uint8_t>{}, *fields.mutable_int_val());
    case DType::u16:     return visit(type_identity<std::uint16_t>{}, *fields.mutable_int_val());
    case DType::u32:     return visit(type_identity<std::uint32_t>{}, *fields.mutable_uint32_val());
    case DType::u64:     return visit(type_identity<std::uint64_t>{}, *fields.mutable_uint64_val());
    case DType::i8:      return visit(type_identity<std::int8_t>{}, *fields.mutable_int_val());
    case DType::i16:     return visit(type_identity<std::int16_t>{}, *fields.mutable_int_val());
    case DType::i32:     return visit(type_identity<std::int32_t>{}, *fields.mutable_int_val());
    case DType::i64:     return visit(type_identity<std::int64_t>{}, *fields.mutable_int64_val());
    case DType::f16:
    case DType::bf16:    return visit(type_identity<std::uint16_t>{}, *fields.mutable_half_val());
    case DType::f32:     return visit(type_identity<float>{}, *fields.mutable_float_val());
    case DType::f64:     return visit(type_identity<double>{}, *fields.mutable_double_val());
    case DType::bytes:   break;
  }
  // clang-format on
  abort_on_bug("a fixed-width type");
}

auto listed_values(const TensorProto& fields) -> int {
  return fields.float_val_size() + fields.double_val_size() + fields.int_val_size() + fields.string_val_size() +
         fields.int64_val_size() + fields.bool_val_size() + fields.half_val_size() + fields.uint32_val_size() +
         fields.uint64_val_size();
}

/// A tensor with no data yet.
auto outline_of(const TensorProto& fields) -> Result<Tensor> {
  const auto* row = std::ranges::find(types, fields.dtype(), &TypeRow::wire);
  if (row == types.end()) {
    return invalid("its dtype is {}, expected a real number, DT_BOOL or DT_STRING",
                   tensorflow::DataType_IsValid(fields.dtype()) ? tensorflow::DataType_Name(fields.dtype())
                                                                : std::to_string(fields.dtype()));
  }
  if (fields.tensor_shape().unknown_rank()) return invalid("its shape has unknown_rank; give the sizes of the data");
  Tensor outline{.type = row->type};
  for (const auto& dimension : fields.tensor_shape().dim()) outline.shape.push_back(dimension.size());
  PORTICO_TRY(checked_element_count(outline.shape));
  return outline;
}

/// TensorFlow would drop spare values and take those in another type's list for zeros, and answer as if all were well.
auto check_list(const TensorProto& fields, int size, const Tensor& outline) -> Result<void> {
  const std::string_view list = row_of(outline.type).list;
  if (size != listed_values(fields)) {
    return invalid("it has values in another type's list; those of {} go in {}", name_of(outline.type), list);
  }
  if (std::cmp_less_equal(size, outline.count())) return {};
  return invalid("{} has {} elements, expected {} for shape {}", list, size, outline.count(), describe(outline.shape));
}

template <class T, class Listed>
auto fill_numbers(const google::protobuf::RepeatedField<Listed>& list, Tensor outline) -> Result<Tensor> {
  if constexpr (sizeof(T) < sizeof(Listed)) {
    const auto wrong = std::ranges::find_if(list, [](Listed value) { return !std::in_range<T>(value); });
    if (wrong != list.end()) {
      return invalid("element {} is {}, expected {} to {} for {}", wrong - list.begin(), *wrong,
                     +std::numeric_limits<T>::min(), +std::numeric_limits<T>::max(), name_of(outline.type));
    }
  }
  Buffer buffer = Buffer::allocate(outline.count() * sizeof(T));
  const std::span<T> elements = buffer.as<T>();
  const auto rest = std::ranges::transform(list, elements.begin(), [](Listed value) { return static_cast<T>(value); });
  std::fill(rest.out, elements.end(), list.empty() ? T{} : rest.out[-1]);
  outline.data = std::move(buffer).freeze();
  return outline;
}

auto last_string(const TensorProto& fields) -> std::string_view {
  return fields.string_val().empty() ? std::string_view{} : *fields.string_val().rbegin();
}

auto fill_strings(const TensorProto& fields, const Tensor& outline) -> Tensor {
  StringTensorBuilder strings;
  for (const std::string& element : fields.string_val()) strings.append(element);
  const std::string_view last = last_string(fields);
  for (std::size_t left = outline.count() - fields.string_val_size(); left > 0; --left) strings.append(last);
  return std::move(strings).finish(outline.shape);
}

void list_elements(const Tensor& tensor, TensorProto& fields) {
  if (tensor.type == DType::bytes) {
    for (Bytes rest = tensor.data.view; !rest.empty();) fields.add_string_val(take_string(rest));
    return;
  }
  visit_list(fields, tensor.type, [&]<class T>(std::type_identity<T>, auto& list) {
    list.Add(tensor.values<T>().begin(), tensor.values<T>().end());
  });
}

auto check_fits(std::string_view output, std::size_t size) -> Result<void> {
  if (std::in_range<int>(size)) return {};
  return fail(Errc::too_large, "output {} takes the reply past protobuf's 2 GiB; ask for less at once", quote(output));
}

}  // namespace

auto data_type_of(DType type) -> tensorflow::DataType { return row_of(type).wire; }

auto size_to_fill(const WireTensor& wire) -> Result<FillSize> {
  if (!wire.content.empty()) return FillSize{};
  const TensorProto& fields = *wire.fields;
  PORTICO_ASSIGN(const Tensor outline, outline_of(fields));
  const std::size_t listed = std::min<std::size_t>(listed_values(fields), outline.count());
  const std::size_t repeats = outline.count() - listed;
  if (outline.type != DType::bytes) return FillSize{listed * width_of(outline.type), repeats * width_of(outline.type)};

  FillSize size;
  if (__builtin_mul_overflow(repeats, string_prefix_size + last_string(fields).size(), &size.repeated) ||
      !std::in_range<std::int64_t>(size.repeated)) {
    return invalid("shape {} overflows: no tensor can hold that many such strings", describe(outline.shape));
  }
  for (const std::string& element : fields.string_val()) size.listed += string_prefix_size + element.size();
  return size;
}

auto decode_tensor(const WireTensor& wire, const SharedBytes& message) -> Result<Tensor> {
  TensorProto& fields = *wire.fields;
  PORTICO_ASSIGN(Tensor outline, outline_of(fields));
  if (outline.type == DType::bytes) {
    if (!wire.content.empty()) return invalid("it is DT_STRING with tensor_content; put its elements in string_val");
    PORTICO_TRY(check_list(fields, fields.string_val_size(), outline));
    return fill_strings(fields, outline);
  }
  if (!wire.content.empty()) return Tensor::from_bytes(outline.type, outline.shape, message.share(wire.content));
  return visit_list(fields, outline.type, [&]<class T>(std::type_identity<T>, const auto& list) -> Result<Tensor> {
    PORTICO_TRY(check_list(fields, list.size(), outline));
    return fill_numbers<T>(list, std::move(outline));
  });
}

auto append_entry(ByteQueue& message, int field, const NamedTensor& entry, bool in_tensor_content,
                  google::protobuf::Arena& arena) -> Result<void> {
  constexpr int key_field = 1;
  constexpr int value_field = 2;
  const auto& [name, tensor] = entry;
  const int raw_field = in_tensor_content && tensor.type != DType::bytes ? int{TensorProto::kTensorContentFieldNumber}
                                                                         : row_of(tensor.type).raw_list;
  PORTICO_TRY(check_fits(name, tensor.data.view.size()));
  auto& fields = *google::protobuf::Arena::Create<TensorProto>(&arena);
  fields.set_dtype(data_type_of(tensor.type));
  auto& shape = *fields.mutable_tensor_shape();
  for (const std::int64_t size : tensor.shape) shape.add_dim()->set_size(size);
  if (raw_field == 0) list_elements(tensor, fields);

  const std::size_t size =
      fields.ByteSizeLong() + (raw_field == 0 ? 0 : field_size(raw_field, tensor.data.view.size()));
  const std::size_t entry_size = field_size(key_field, name.size()) + field_size(value_field, size);
  PORTICO_TRY(check_fits(name, message.size() + field_size(field, entry_size)));
  append_field_head(message, field, entry_size);
  append_text_field(message, key_field, name);
  append_field_head(message, value_field, size);
  message.append(fields.SerializeAsString());
  if (raw_field == 0) return {};
  append_field_head(message, raw_field, tensor.data.view.size());
  message.append(tensor.data);
  return {};
}

}  // namespace portico::tfserving
