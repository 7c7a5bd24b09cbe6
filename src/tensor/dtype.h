#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>

#include "base/check.h"

namespace portico {

enum class DType : std::uint8_t { boolean, u8, u16, u32, u64, i8, i16, i32, i64, f16, bf16, f32, f64, bytes };

using Float16 = _Float16;
using BFloat16 = __bf16;

struct DTypeRow {
  DType type;
  std::string_view name;  ///< In messages, and in the Open Inference Protocol.
  std::size_t width;      ///< Zero where elements vary in size.
};

inline constexpr std::array dtypes{
    DTypeRow{DType::boolean, "BOOL", 1}, DTypeRow{DType::u8, "UINT8", 1},    DTypeRow{DType::u16, "UINT16", 2},
    DTypeRow{DType::u32, "UINT32", 4},   DTypeRow{DType::u64, "UINT64", 8},  DTypeRow{DType::i8, "INT8", 1},
    DTypeRow{DType::i16, "INT16", 2},    DTypeRow{DType::i32, "INT32", 4},   DTypeRow{DType::i64, "INT64", 8},
    DTypeRow{DType::f16, "FP16", 2},     DTypeRow{DType::bf16, "BF16", 2},   DTypeRow{DType::f32, "FP32", 4},
    DTypeRow{DType::f64, "FP64", 8},     DTypeRow{DType::bytes, "BYTES", 0},
};
static_assert(std::ranges::is_sorted(dtypes, {}, &DTypeRow::type) &&
              dtypes.size() == std::to_underlying(DType::bytes) + 1UZ);

constexpr auto name_of(DType type) -> std::string_view { return dtypes[std::to_underlying(type)].name; }
constexpr auto width_of(DType type) -> std::size_t { return dtypes[std::to_underlying(type)].width; }

constexpr auto is_floating(DType type) -> bool { return type >= DType::f16 && type <= DType::f64; }

constexpr auto dtype_named(std::string_view name) -> std::optional<DType> {
  const auto* row = std::ranges::find(dtypes, name, &DTypeRow::name);
  return row == dtypes.end() ? std::nullopt : std::optional{row->type};
}

/// Calls `visit(std::type_identity<T>{})` with the C++ type of one element. `type` must not be `bytes`.
template <class Visit>
auto visit_fixed_width(DType type, Visit visit) -> decltype(auto) {
  using std::type_identity;
  // clang-format off
  switch (type) {
    case DType::boolean: return visit(type_identity<bool>{});
    case DType::u8:      return visit(type_identity<std::uint8_t>{});
    case DType::u16:     return visit(type_identity<std::uint16_t>{});
    case DType::u32:     return visit(type_identity<std::uint32_t>{});
    case DType::u64:     return visit(type_identity<std::uint64_t>{});
    case DType::i8:      return visit(type_identity<std::int8_t>{});
    case DType::i16:     return visit(type_identity<std::int16_t>{});
    case DType::i32:     return visit(type_identity<std::int32_t>{});
    case DType::i64:     return visit(type_identity<std::int64_t>{});
    case DType::f16:     return visit(type_identity<Float16>{});
    case DType::bf16:    return visit(type_identity<BFloat16>{});
    case DType::f32:     return visit(type_identity<float>{});
    case DType::f64:     return visit(type_identity<double>{});
    case DType::bytes:   break;
  }
  // clang-format on
  abort_on_bug("a fixed-width type");
}

}  // namespace portico
