#include "capi/ovms/types.h"

#include <algorithm>
#include <array>
#include <utility>

#include "capi/ovms/status.h"

namespace portico::ovms_api {
namespace {

struct TypeRow {
  OVMS_DataType ovms;
  portico_type native;
};

constexpr std::array types{
    TypeRow{OVMS_DATATYPE_BOOL, PORTICO_TYPE_BOOL},  TypeRow{OVMS_DATATYPE_U8, PORTICO_TYPE_UINT8},
    TypeRow{OVMS_DATATYPE_U16, PORTICO_TYPE_UINT16}, TypeRow{OVMS_DATATYPE_U32, PORTICO_TYPE_UINT32},
    TypeRow{OVMS_DATATYPE_U64, PORTICO_TYPE_UINT64}, TypeRow{OVMS_DATATYPE_I8, PORTICO_TYPE_INT8},
    TypeRow{OVMS_DATATYPE_I16, PORTICO_TYPE_INT16},  TypeRow{OVMS_DATATYPE_I32, PORTICO_TYPE_INT32},
    TypeRow{OVMS_DATATYPE_I64, PORTICO_TYPE_INT64},  TypeRow{OVMS_DATATYPE_FP16, PORTICO_TYPE_FP16},
    TypeRow{OVMS_DATATYPE_BF16, PORTICO_TYPE_BF16},  TypeRow{OVMS_DATATYPE_FP32, PORTICO_TYPE_FP32},
    TypeRow{OVMS_DATATYPE_FP64, PORTICO_TYPE_FP64},  TypeRow{OVMS_DATATYPE_STRING, PORTICO_TYPE_BYTES},
};

}  // namespace

auto native_type(OVMS_DataType type) -> portico_type {
  if (const auto* row = std::ranges::find(types, type, &TypeRow::ovms); row != types.end()) return row->native;
  refuse(PORTICO_UNSUPPORTED, "data type {} is not offered; use BOOL, STRING, or a number of 8 to 64 bits",
         std::to_underlying(type));
}

auto ovms_type(portico_type type) -> OVMS_DataType {
  const auto* row = std::ranges::find(types, type, &TypeRow::native);
  return row == types.end() ? OVMS_DATATYPE_UNDEFINED : row->ovms;
}

}  // namespace portico::ovms_api
