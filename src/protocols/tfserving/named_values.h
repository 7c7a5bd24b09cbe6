#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "backend/signature.h"
#include "tensor/nested_json_reader.h"

namespace portico::tfserving {

/// JSON has no data types, so they come from the model.
auto type_rule_for(const TensorSpec& input) -> json::TypeRule;

/// Gives a list of single values the second axis of an input whose shape is [N, 1].
auto fit_to(const TensorSpec& input, Tensor tensor) -> NamedTensor;

/// Makes a model's inputs from JSON objects, whose keys name inputs or the columns of one.
class NamedValues {
 public:
  enum class Objects {
    one_per_row,
    one_for_all,
  };

  NamedValues(std::span<const TensorSpec> inputs, Lease& lease);

  /// Every object must have the keys that the first has.
  auto add(json::Value& value) -> Result<void>;

  auto finish(Objects objects) && -> Result<std::vector<NamedTensor>>;

 private:
  struct Key {
    std::string_view name;
    json::RowStack values;
  };

  auto add_field(std::string_view name, json::Value& value) -> Result<bool>;
  auto is_given(std::string_view name) const -> bool;
  auto comes_in_columns(const TensorSpec& input) const -> bool;
  auto check_required() const -> Result<void>;

  std::span<const TensorSpec> inputs_;
  Lease& lease_;
  std::vector<Key> keys_;
  std::unordered_map<std::string_view, std::size_t> positions_;
  bool has_optional_ = false;
  std::int64_t objects_ = 0;
  std::size_t keys_in_each_ = 0;
};

}  // namespace portico::tfserving
