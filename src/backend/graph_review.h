#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <span>
#include <string>
#include <string_view>

#include "backend/engine.h"
#include "backend/row_flow.h"

namespace portico {

/// Works out a graph's facts while its engine shows it the inputs, the operators in order, then the outputs.
class GraphReview {
 public:
  static constexpr std::size_t all_operands = std::numeric_limits<std::size_t>::max();

  struct Value {
    rows::Traced flow;
    bool varies = true;  ///< It depends on the inputs' values, and not just on their shapes.
  };

  /// One that is deterministic, and whose cost follows from its operands' shapes and its settings.
  struct Operator {
    std::string_view kind;
    std::string_view name;
    std::size_t data_operands = 1;  ///< The operands after these are settings: weights, axes, sizes.
    bool reads_values = true;       ///< False if only its operand's shape matters.
    bool takes_shape = false;       ///< Its setting is a shape, which may hold the number of rows.
  };

  using Rule = std::function<rows::Traced(std::span<const rows::Flow> operands)>;

  auto input(const TensorSpec& spec) -> Value;

  /// One output of an operator. `rule` is called only while the proof for rows still stands.
  auto apply(const Operator& step, std::span<const Value> operands, const Rule& rule) -> Value;

  /// The output of any other operator.
  auto unknown(std::string_view kind, std::string_view name) -> Value;

  void output(std::string_view name, const Value& value);

  auto facts() const -> const GraphFacts& { return facts_; }

 private:
  /// Only the first obstacle is kept.
  void object(Failure obstacle);

  GraphFacts facts_{.independent_rows = {}, .predictable_cost = true};
};

/// Whether `kind` is among the space-separated `kinds` in a row of an engine's table of operators.
auto lists(std::string_view kinds, std::string_view kind) -> bool;

}  // namespace portico
