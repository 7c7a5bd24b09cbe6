#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include <core/session/onnxruntime_c_api.h>

#include "tensor/dtype.h"

namespace portico::ort {

struct ElementType {
  DType ours;
  ONNXTensorElementDataType theirs;
};

inline constexpr std::array<ElementType, dtypes.size()> element_types{{
    {DType::boolean, ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL},
    {DType::u8, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8},
    {DType::u16, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT16},
    {DType::u32, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT32},
    {DType::u64, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT64},
    {DType::i8, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8},
    {DType::i16, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16},
    {DType::i32, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32},
    {DType::i64, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64},
    {DType::f16, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16},
    {DType::bf16, ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16},
    {DType::f32, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT},
    {DType::f64, ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE},
    {DType::bytes, ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING},
}};
static_assert(std::ranges::equal(element_types, dtypes, {}, &ElementType::ours, &DTypeRow::type));

constexpr auto element_type_of(DType type) -> ONNXTensorElementDataType {
  return element_types[std::to_underlying(type)].theirs;
}

constexpr auto dtype_of(ONNXTensorElementDataType type) -> std::optional<DType> {
  const auto* row = std::ranges::find(element_types, type, &ElementType::theirs);
  return row == element_types.end() ? std::nullopt : std::optional{row->ours};
}

}  // namespace portico::ort
