#include "backend/graph_review.h"

#include <algorithm>
#include <format>
#include <ranges>
#include <utility>
#include <vector>

#include "base/text.h"

namespace portico {
namespace {

auto describe_operator(std::string_view kind, std::string_view name) -> std::string {
  return std::format("operator {}{}", quote(kind), name.empty() ? "" : std::format(" (node {})", quote(name)));
}

/// The number of rows may be passed along and used as a size, but must never become part of a result.
auto loses_track_of_row_count(const GraphReview::Operator& step, std::span<const rows::Flow> operands,
                              const rows::Flow& result) -> bool {
  const auto read = step.takes_shape ? operands.first(1) : operands;
  return !result.integers && std::ranges::any_of(read, &rows::Flow::counts_rows);
}

}  // namespace

auto lists(std::string_view kinds, std::string_view kind) -> bool {
  return std::ranges::any_of(std::views::split(kinds, ' '),
                             [kind](auto word) { return std::string_view{word} == kind; });
}

auto GraphReview::input(const TensorSpec& spec) -> Value {
  if (spec.type == DType::bytes) facts_.predictable_cost = false;
  if (spec.optional) {
    object(invalid("input {} is optional", quote(spec.name)));
  } else if (!spec.shape || spec.shape->empty() || spec.shape->front() != any_size) {
    object(invalid("input {} is {}, with no free first axis", quote(spec.name), describe(spec)));
  } else {
    rows::Flow flow{*spec.shape};
    flow.shape.front() = rows::row_count;
    return {std::move(flow)};
  }
  return {};
}

auto GraphReview::apply(const Operator& step, std::span<const Value> operands, const Rule& rule) -> Value {
  Value result{.varies = step.reads_values && std::ranges::any_of(operands, &Value::varies)};
  const auto settings = operands.subspan(std::min(step.data_operands, operands.size()));
  if (std::ranges::any_of(settings, &Value::varies)) {
    facts_.predictable_cost = false;
    object(invalid("{} takes its settings from an input", describe_operator(step.kind, step.name)));
  }
  if (!facts_.independent_rows) return result;

  std::vector<rows::Flow> flows;
  for (const Value& operand : operands) {
    if (operand.flow) flows.push_back(*operand.flow);
  }
  if (!flows.empty() && flows.size() == operands.size()) result.flow = rule(flows);
  if (!result.flow || result.flow->row_axis().has_value() != result.varies ||
      loses_track_of_row_count(step, flows, *result.flow)) {
    object(invalid("{} is not known to keep rows apart", describe_operator(step.kind, step.name)));
  }
  return result;
}

auto GraphReview::unknown(std::string_view kind, std::string_view name) -> Value {
  facts_.predictable_cost = false;
  object(invalid("{} is not known to keep rows apart", describe_operator(kind, name)));
  return {};
}

void GraphReview::output(std::string_view name, const Value& value) {
  if (value.flow && value.flow->row_axis() == 0UZ) return;
  object(invalid("output {} does not have the inputs' rows on its first axis", quote(name)));
}

void GraphReview::object(Failure obstacle) {
  if (facts_.independent_rows) facts_.independent_rows = std::move(obstacle);
}

}  // namespace portico
