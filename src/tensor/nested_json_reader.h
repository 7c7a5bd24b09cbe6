#pragma once

// Tensors that come as nested JSON arrays, whose nesting is all that tells their shape.

#include <cstddef>
#include <cstdint>
#include <optional>

#include "base/byte_budget.h"
#include "tensor/json_reader.h"
#include "tensor/strings.h"
#include "tensor/tensor.h"

namespace portico::json {

/// A tensor's data type, by the kind of its first element. With no elements it is `decimal`.
struct TypeRule {
  DType integer;
  DType decimal;
  DType boolean;
  DType string;
  DType object;  ///< That is, `{"b64": ...}`.
  bool null_is_nan = false;

  static constexpr auto always(DType type) -> TypeRule { return {type, type, type, type, type}; }
};

/// Stacks values of one shape, each a bare element or nested arrays, along a new axis 0. It charges them to a lease,
/// and is of no more use after a failure.
class RowStack {
 public:
  RowStack(const TypeRule& rule, Lease& lease) : rule_{rule}, lease_{&lease} {}

  auto rows() const -> std::int64_t { return rows_; }
  auto add(Value& row) -> Result<void>;

  /// Its `is_text` says whether all elements were JSON strings.
  auto finish() && -> Tensor;

 private:
  auto read(Value& value, std::size_t axis) -> Result<void>;
  auto read_array(Value& array, std::size_t axis) -> Result<void>;
  auto take(Value& element) -> Result<void>;
  auto take_text(Value& element) -> bool;
  auto make_room() -> Result<void>;
  void choose_type(Value& element);

  TypeRule rule_;
  Lease* lease_;
  std::int64_t rows_ = 0;
  Shape row_shape_;                      // `any_size` until the first array of that axis has closed.
  std::optional<std::size_t> row_rank_;  // Known from the first element or empty array.
  std::optional<DType> type_;

  bool (*read_number_)(Value&, std::byte*, bool null_is_nan) = nullptr;
  Buffer numbers_;
  std::size_t used_ = 0;
  StringTensorBuilder strings_;
  bool is_text_ = true;
};

auto read_nested(Value& value, const TypeRule& rule, Lease& lease) -> Result<Tensor>;

}  // namespace portico::json
