#include "tuning/answers.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <ranges>

#include "tensor/rows.h"

namespace portico::tuning {
namespace {

constexpr double unlike = std::numeric_limits<double>::infinity();

template <class T>
auto mean_size(std::span<const T> values) -> double {
  double mean = 0;
  for (const T value : values) {
    if (const double size = std::abs(static_cast<double>(value)); std::isfinite(size)) {
      mean += size / static_cast<double>(values.size());
    }
  }
  return mean;
}

auto error_of(double expected, double actual, double least_scale) -> double {
  if (expected == actual || (std::isnan(expected) && std::isnan(actual))) return 0;
  if (!std::isfinite(expected) || !std::isfinite(actual)) return unlike;
  const double scale = std::max(std::abs(expected), least_scale);
  return scale == 0 ? unlike : std::abs(expected - actual) / scale;
}

auto error_of(const Tensor& expected, const Tensor& actual) -> double {
  if (expected.type != actual.type || expected.shape != actual.shape) return unlike;
  if (!is_floating(expected.type)) return std::ranges::equal(expected.data.view, actual.data.view) ? 0 : unlike;
  return visit_fixed_width(expected.type, [&]<class T>(std::type_identity<T>) {
    // A few huge values, such as masked logits, must not excuse the rest.
    const double least_scale = std::min(1.0, mean_size(expected.values<T>()));
    double largest = 0;
    for (const auto [one, other] : std::views::zip(expected.values<T>(), actual.values<T>())) {
      largest = std::max(largest, error_of(static_cast<double>(one), static_cast<double>(other), least_scale));
    }
    return largest;
  });
}

}  // namespace

auto compare_answers(std::span<const NamedTensor> expected, std::span<const NamedTensor> actual) -> Difference {
  for (const NamedTensor& output : actual) {
    if (!std::ranges::contains(expected, output.name, &NamedTensor::name)) return {unlike, output.name};
  }
  Difference largest;
  for (const auto& [name, tensor] : expected) {
    const auto other = std::ranges::find(actual, name, &NamedTensor::name);
    const double error = other == actual.end() ? unlike : error_of(tensor, other->tensor);
    if (error > largest.error) largest = {error, name};
  }
  return largest;
}

auto join_answers(std::span<const NamedTensor> first, std::span<const NamedTensor> second)
    -> std::optional<std::vector<NamedTensor>> {
  std::vector<NamedTensor> joined;
  for (const auto& [name, tensor] : first) {
    const auto other = std::ranges::find(second, name, &NamedTensor::name);
    if (other == second.end() || tensor.shape.empty() || other->tensor.shape.empty()) return std::nullopt;
    if (!have_like_rows(tensor, other->tensor)) return std::nullopt;
    joined.push_back({name, join_rows(std::array{&tensor, &other->tensor})});
  }
  return joined;
}

}  // namespace portico::tuning
