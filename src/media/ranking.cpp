#include "media/ranking.h"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace portico {
namespace {

auto ranks_before(const RankedClass& one, const RankedClass& other) -> bool {
  if (std::isnan(one.score) != std::isnan(other.score)) return std::isnan(other.score);
  if (one.score > other.score) return true;
  return !(one.score < other.score) && one.index < other.index;
}

template <class T>
auto best_of(std::span<const T> scores, std::size_t count, bool softmax) -> std::vector<RankedClass> {
  const auto all = std::views::iota(0UZ, scores.size()) | std::views::transform([&](std::size_t index) {
                     return RankedClass{index, static_cast<double>(scores[index])};
                   });
  std::vector<RankedClass> best(std::min(count, scores.size()));
  std::ranges::partial_sort_copy(all, best, ranks_before);
  if (!softmax || best.empty()) return best;

  const double highest = best.front().score;  // Taken off each, so that nothing overflows.
  double total = 0;
  for (const RankedClass each : all) total += std::exp(each.score - highest);
  for (RankedClass& each : best) each.score = std::exp(each.score - highest) / total;
  return best;
}

}  // namespace

auto class_axis(ShapeView shape) -> std::size_t {
  std::size_t axis = shape.size() - 1;
  while (axis > 1 && shape[axis] == 1) --axis;
  return axis;
}

auto class_count(const TensorSpec& output) -> std::optional<std::int64_t> {
  if (output.type == DType::bytes || output.type == DType::boolean) return std::nullopt;
  if (!output.shape) return any_size;
  // A lone free axis counts the request's rows, as in a list of predicted labels.
  if (output.shape->empty() || *output.shape == Shape{any_size}) return std::nullopt;
  return (*output.shape)[class_axis(*output.shape)];
}

auto best_classes(const Tensor& scores, std::size_t first, std::size_t classes, std::size_t count, bool softmax)
    -> std::vector<RankedClass> {
  return visit_fixed_width(scores.type, [&]<class T>(std::type_identity<T>) {
    return best_of(scores.values<T>().subspan(first, classes), count, softmax);
  });
}

auto label_of(const TensorSpec& output, std::size_t index) -> std::string_view {
  return index < output.labels.size() ? output.labels[index] : std::string_view{};
}

}  // namespace portico
