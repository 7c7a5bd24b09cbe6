#include "capi/types.h"

#include <algorithm>
#include <array>
#include <optional>

namespace portico::capi {
namespace {

/// The public numbers are fixed for ever, whatever becomes of `DType`.
struct TypeRow {
  DType own;
  portico_type outer;
};

constexpr std::array types{
    TypeRow{DType::boolean, PORTICO_TYPE_BOOL}, TypeRow{DType::u8, PORTICO_TYPE_UINT8},
    TypeRow{DType::u16, PORTICO_TYPE_UINT16},   TypeRow{DType::u32, PORTICO_TYPE_UINT32},
    TypeRow{DType::u64, PORTICO_TYPE_UINT64},   TypeRow{DType::i8, PORTICO_TYPE_INT8},
    TypeRow{DType::i16, PORTICO_TYPE_INT16},    TypeRow{DType::i32, PORTICO_TYPE_INT32},
    TypeRow{DType::i64, PORTICO_TYPE_INT64},    TypeRow{DType::f16, PORTICO_TYPE_FP16},
    TypeRow{DType::bf16, PORTICO_TYPE_BF16},    TypeRow{DType::f32, PORTICO_TYPE_FP32},
    TypeRow{DType::f64, PORTICO_TYPE_FP64},     TypeRow{DType::bytes, PORTICO_TYPE_BYTES},
};
static_assert(std::ranges::equal(types, dtypes, {}, &TypeRow::own, &DTypeRow::type));

auto find(portico_type type) -> std::optional<DType> {
  const auto* row = std::ranges::find(types, type, &TypeRow::outer);
  return row == types.end() ? std::nullopt : std::optional{row->own};
}

}  // namespace

auto public_type(DType type) -> portico_type { return types[std::to_underlying(type)].outer; }

auto dtype_of(portico_type type) -> Result<DType> {
  if (const auto found = find(type)) return *found;
  return invalid("{} is not a data type; use one of the PORTICO_TYPE_ constants", std::to_underlying(type));
}

}  // namespace portico::capi

using namespace portico;

auto portico_type_name(portico_type type) -> const char* {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the names are literals.
  return capi::find(type).transform([](DType own) { return name_of(own).data(); }).value_or("");
}

auto portico_type_size(portico_type type) -> size_t { return capi::find(type).transform(width_of).value_or(0); }
