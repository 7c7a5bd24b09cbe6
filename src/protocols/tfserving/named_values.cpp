#include "protocols/tfserving/named_values.h"

#include <algorithm>
#include <string>
#include <utility>

#include "base/text.h"
#include "tensor/strings.h"

namespace portico::tfserving {
namespace {

struct Column {
  std::string_view name;
  const Tensor* values;
};

auto check_column(const Column& column, DType type, std::size_t rows) -> Result<void> {
  const Tensor& values = *column.values;
  if (values.type != type) {
    return invalid("column {} was read as {}, expected {}", quote(column.name), name_of(values.type), name_of(type));
  }
  if (values.count() == rows && (values.shape.empty() || std::cmp_equal(values.shape.front(), rows))) return {};
  return invalid("column {} has shape {}, expected one value for each of {} rows", quote(column.name),
                 describe(values.shape), rows);
}

auto join_columns(std::span<const Column> columns, DType type, Lease& lease) -> Result<Tensor> {
  const Shape& first = columns.front().values->shape;
  Shape shape{first.empty() ? 1 : first.front(), std::ssize(columns)};
  std::vector<Bytes> rests;
  std::size_t size = 0;
  for (const Column& column : columns) {
    PORTICO_TRY(check_column(column, type, shape.front()));
    size += rests.emplace_back(column.values->data.view).size();
  }
  PORTICO_TRY(lease.grow(size));

  Buffer matrix = Buffer::allocate(size);
  for (auto next = matrix.view.begin(); next != matrix.view.end();) {
    for (Bytes& rest : rests) {
      Bytes ahead = rest;
      const std::size_t width = type == DType::bytes ? string_prefix_size + take_string(ahead).size() : width_of(type);
      next = std::ranges::copy(take_up_to(rest, width), next).out;
    }
  }
  return Tensor{type, std::move(shape), std::move(matrix).freeze(), columns.front().values->is_text};
}

}  // namespace

auto type_rule_for(const TensorSpec& input) -> json::TypeRule {
  json::TypeRule rule = json::TypeRule::always(input.type);
  rule.null_is_nan = true;
  // One that is not set up for the pictures it might take is told how by the model.
  if (input.also_takes != Encoded::nothing || !input.shape || input.shape->size() > 2) rule.object = DType::bytes;
  if (input.also_takes != Encoded::nothing) rule.string = DType::bytes;
  if (input.any_type) {
    if (input.type == DType::bytes || input.type == DType::boolean) rule.integer = DType::i64;
    if (!is_floating(input.type)) rule.decimal = DType::f32;
    rule.boolean = DType::boolean;
    rule.string = rule.object = DType::bytes;
  }
  return rule;
}

auto fit_to(const TensorSpec& input, Tensor tensor) -> NamedTensor {
  const bool is_one_column = input.shape && input.shape->size() == 2 && input.shape->back() == 1;
  if (is_one_column && tensor.shape.size() == 1 && tensor.type == input.type) tensor.shape.push_back(1);
  return {input.name, std::move(tensor)};
}

NamedValues::NamedValues(std::span<const TensorSpec> inputs, Lease& lease) : inputs_{inputs}, lease_{lease} {
  const auto expect = [&](std::string_view name, const TensorSpec& input) {
    if (positions_.emplace(name, keys_.size()).second) keys_.push_back({name, {type_rule_for(input), lease}});
  };
  keys_.reserve(inputs.size());
  for (const TensorSpec& input : inputs) {
    expect(input.name, input);
    for (const std::string& column : input.columns) expect(column, input);
    has_optional_ = has_optional_ || input.optional;
  }
}

auto NamedValues::add(json::Value& value) -> Result<void> {
  PORTICO_ASSIGN(json::Object object, json::read_object(value, "it"));
  std::size_t given = 0;
  for (simdjson::ondemand::field field : object) {
    const std::string_view name = field.unescaped_key();
    PORTICO_ASSIGN(const bool is_used, add_field(name, field.value()));
    if (is_used) ++given;
  }
  if (++objects_ == 1) {
    keys_in_each_ = given;
    return check_required();
  }
  if (given == keys_in_each_) return {};
  const auto lags = [this](const Key& key) { return key.values.rows() == objects_ - 1; };
  return invalid("the key {} is missing", quote(std::ranges::find_if(keys_, lags)->name));
}

/// An application's rows hold more than a model needs. But a misspelt optional input must not pass unnoticed.
auto NamedValues::add_field(std::string_view name, json::Value& value) -> Result<bool> {
  const auto position = positions_.find(name);
  if (position == positions_.end()) {
    if (!has_optional_) return json::skip(value).transform([] { return false; });
    return invalid("there is no input {}; the keys are {}", quote(name), quote_all(keys_, &Key::name));
  }
  json::RowStack& values = keys_[position->second].values;
  if (values.rows() > objects_) return invalid("the key {} is given twice", quote(name));
  if (values.rows() < objects_) return invalid("the key {} is here, but missing from the first", quote(name));
  if (const auto added = values.add(value); !added) return Failure{added.error().within(quote(name))};
  return true;
}

auto NamedValues::is_given(std::string_view name) const -> bool { return keys_[positions_.at(name)].values.rows() > 0; }

auto NamedValues::comes_in_columns(const TensorSpec& input) const -> bool {
  if (input.columns.empty() || (is_given(input.name) && !std::ranges::contains(input.columns, input.name)))
    return false;
  return !input.optional || std::ranges::any_of(input.columns, [this](const auto& name) { return is_given(name); });
}

auto NamedValues::check_required() const -> Result<void> {
  for (const TensorSpec& input : inputs_) {
    if (comes_in_columns(input)) {
      const auto absent = std::ranges::find_if_not(input.columns, [this](const auto& name) { return is_given(name); });
      if (absent == input.columns.end()) continue;
      return invalid("the key {} is missing; the columns of input {} are {}", quote(*absent), quote(input.name),
                     quote_all(input.columns));
    }
    if (input.optional || is_given(input.name)) continue;
    return invalid("the key {} is missing; the inputs are {}", quote(input.name),
                   quote_all(inputs_, &TensorSpec::name));
  }
  return {};
}

auto NamedValues::finish(Objects objects) && -> Result<std::vector<NamedTensor>> {
  std::vector<Tensor> tensors;
  tensors.reserve(keys_.size());
  for (Key& key : keys_) {
    Shape& shape = tensors.emplace_back(std::move(key.values).finish()).shape;
    if (objects == Objects::one_for_all) shape.erase(shape.begin());
  }

  std::vector<NamedTensor> named;
  named.reserve(inputs_.size());
  for (const TensorSpec& input : inputs_) {
    if (comes_in_columns(input)) {
      std::vector<Column> columns;
      columns.reserve(input.columns.size());
      for (const std::string& name : input.columns) columns.push_back({name, &tensors[positions_.at(name)]});
      PORTICO_ASSIGN(Tensor matrix, join_columns(columns, input.type, lease_));
      named.push_back({input.name, std::move(matrix)});
    } else if (is_given(input.name)) {
      named.push_back(fit_to(input, tensors[positions_.at(input.name)]));
    }
  }
  return named;
}

}  // namespace portico::tfserving
