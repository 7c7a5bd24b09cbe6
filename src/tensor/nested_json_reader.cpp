#include "tensor/nested_json_reader.h"

#include <algorithm>
#include <iterator>
#include <limits>
#include <utility>

#include "tensor/json_element_reader.h"

namespace portico::json {
namespace {

using simdjson::ondemand::json_type;

constexpr std::size_t first_capacity = 128;

template <class T>
auto read_number(Value& value, std::byte* place, bool null_is_nan) -> bool {
  T& element = *reinterpret_cast<T*>(place);
  if (read_element(value, element)) [[likely]]
    return true;
  if (std::integral<T> || !null_is_nan || token_of(value) != "null") return false;
  if constexpr (!std::integral<T>) element = static_cast<T>(std::numeric_limits<float>::quiet_NaN());
  return true;
}

auto type_for(std::string_view token, const TypeRule& rule) -> DType {
  if (token.starts_with('"')) return rule.string;
  if (token.starts_with('{')) return rule.object;
  if (token == "true" || token == "false") return rule.boolean;
  if (rule.integer == rule.decimal) return rule.decimal;
  return token.find_first_not_of("-0123456789") == std::string_view::npos ? rule.integer : rule.decimal;
}

auto uneven_depth() -> Failure { return invalid("the lists are ragged: some are nested deeper than others"); }

}  // namespace

auto RowStack::add(Value& row) -> Result<void> {
  PORTICO_TRY(read(row, 0));
  ++rows_;
  return {};
}

auto RowStack::finish() && -> Tensor {
  Shape shape{rows_};
  std::ranges::copy(row_shape_, std::back_inserter(shape));
  const DType type = type_.value_or(rule_.decimal);
  if (type != DType::bytes) return {type, std::move(shape), {numbers_.view.first(used_), std::move(numbers_.owner)}};

  Tensor tensor = std::move(strings_).finish(std::move(shape));
  tensor.is_text = is_text_;
  lease_->force(lease_->size() + tensor.data.view.size());  // It exists already, and is about as large as its text.
  return tensor;
}

auto RowStack::read(Value& value, std::size_t axis) -> Result<void> {
  if (is_a(value, json_type::array)) return read_array(value, axis);
  if (!row_rank_) row_rank_ = axis;
  if (row_rank_ != axis) return uneven_depth();
  if (!type_) choose_type(value);
  return take(value);
}

auto RowStack::read_array(Value& array, std::size_t axis) -> Result<void> {
  if (row_rank_ && axis >= *row_rank_) return uneven_depth();
  if (axis == max_rank) return invalid("the lists are nested deeper than the limit of {} dimensions", max_rank);
  if (axis == row_shape_.size()) row_shape_.push_back(any_size);

  std::int64_t size = 0;
  for (Value item : array.get_array()) {
    PORTICO_TRY(type_ && row_rank_ == axis + 1 ? take(item) : read(item, axis + 1));
    ++size;
  }
  if (!row_rank_) row_rank_ = axis + 1;
  if (row_shape_[axis] == any_size) row_shape_[axis] = size;
  if (row_shape_[axis] == size) return {};
  return invalid("the lists are ragged: one has {} entries, where earlier ones have {}", size, row_shape_[axis]);
}

inline auto RowStack::take(Value& element) -> Result<void> {
  if (read_number_) {
    if (used_ == numbers_.view.size()) PORTICO_TRY(make_room());
    if (read_number_(element, &numbers_.view[used_], rule_.null_is_nan)) [[likely]] {
      used_ += width_of(*type_);
      return {};
    }
  } else if (take_text(element)) {
    return {};
  }
  if (is_a(element, json_type::array)) return uneven_depth();
  return unexpected(element, "a value", expected_element(*type_));
}

auto RowStack::take_text(Value& element) -> bool {
  is_text_ = is_text_ && is_a(element, json_type::string);
  return read_element(element, strings_);
}

auto RowStack::make_room() -> Result<void> {
  const std::size_t more = std::max(used_, first_capacity);
  PORTICO_TRY(lease_->grow(more));
  Buffer larger = Buffer::allocate(used_ + more);
  std::ranges::copy(numbers_.view, larger.view.begin());
  numbers_ = std::move(larger);
  return {};
}

void RowStack::choose_type(Value& element) {
  type_ = type_for(token_of(element), rule_);
  if (type_ == DType::bytes) return;
  visit_fixed_width(*type_, [this]<class T>(std::type_identity<T>) { read_number_ = read_number<T>; });
}

auto read_nested(Value& value, const TypeRule& rule, Lease& lease) -> Result<Tensor> {
  RowStack stack{rule, lease};
  PORTICO_TRY(stack.add(value));
  Tensor tensor = std::move(stack).finish();
  tensor.shape.erase(tensor.shape.begin());
  return tensor;
}

}  // namespace portico::json
