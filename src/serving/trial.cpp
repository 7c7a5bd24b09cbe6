#include "serving/trial.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <ranges>
#include <utility>

#include "tensor/rows.h"
#include "tensor/strings.h"

namespace portico {
namespace {

using namespace std::chrono_literals;
using Tensors = std::vector<Tensor>;

/// Waking a worker, and being woken by it, delays a reply by about this much.
constexpr Duration hand_off = 50us;

constexpr std::size_t largest_sample = 64UZ << 10;
constexpr std::size_t largest_quick_reply = 16UZ << 10;  // The loop also encodes it.
constexpr std::int64_t trial_rows = 8;

auto sample_shape(const TensorSpec& spec, std::int64_t rows, std::int64_t other_sizes) -> Shape {
  Shape shape = spec.shape.value_or(Shape{any_size});
  if (!shape.empty() && shape[0] == any_size) shape[0] = rows;
  std::ranges::replace(shape, any_size, other_sizes);
  return shape;
}

auto sample_size(const Signature& signature, std::int64_t sizes) -> double {
  double bytes = 0;
  for (const TensorSpec& spec : signature.inputs) {
    const auto width = static_cast<double>(std::max(width_of(spec.type), 1UZ));
    bytes += std::ranges::fold_left(sample_shape(spec, sizes, sizes), width, std::multiplies<double>{});
  }
  return bytes;
}

/// Integers are 0 or 1, which suit indices and masks.
auto sample_tensor(DType type, Shape shape, std::minstd_rand& random) -> Tensor {
  const std::size_t count = element_count(shape);
  if (type == DType::bytes) {
    StringTensorBuilder strings;
    for (std::size_t index = 0; index < count; ++index) strings.append(random() % 2 == 0 ? "a" : "bc");
    return std::move(strings).finish(std::move(shape));
  }
  Buffer data = Buffer::allocate(count * width_of(type));
  visit_fixed_width(type, [&]<class T>(std::type_identity<T>) {
    for (T& element : data.as<T>()) {
      const float value = std::uniform_real_distribution<float>{0, 2}(random);
      element = static_cast<T>(is_floating(type) ? value : std::floor(value));
    }
  });
  return {type, std::move(shape), std::move(data).freeze()};
}

auto sample_inputs(const Runner& runner, std::int64_t rows, std::int64_t other_sizes = 1) -> Tensors {
  std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): every load must decide alike.
  Tensors inputs;
  for (const TensorSpec& spec : runner.network().signature().inputs) {
    inputs.push_back(sample_tensor(spec.type, sample_shape(spec, rows, other_sizes), random));
  }
  return inputs;
}

auto run(Runner& runner, const Tensors& tensors) -> Result<Tensors> {
  const std::vector<const Tensor*> inputs{std::from_range,
                                          tensors | std::views::transform([](const Tensor& input) { return &input; })};
  std::vector<std::size_t> outputs(runner.network().signature().outputs.size());
  std::ranges::iota(outputs, 0UZ);
  OutputAllocator allocator;
  return runner.run({inputs, outputs}, allocator);
}

/// The best of a few runs, since the first is cold and any may be interrupted. Slow models get fewer.
auto time_run(Runner& runner, const Tensors& inputs) -> std::optional<Duration> {
  Duration best = Duration::max();
  for (int attempt = 0; attempt < 2 || (attempt < 8 && best < 1ms); ++attempt) {
    const TimePoint start = Clock::now();
    if (!run(runner, inputs)) return std::nullopt;
    best = std::min(best, Clock::now() - start);
  }
  return best;
}

/// Equal but for the rounding that a different order of sums brings.
auto agree(const Tensor& first, const Tensor& second) -> bool {
  if (first.shape != second.shape) return false;
  if (!is_floating(first.type)) return std::ranges::equal(first.data.view, second.data.view);
  return visit_fixed_width(first.type, [&]<class T>(std::type_identity<T>) {
    double scale = 0;
    for (const T value : first.values<T>()) scale = std::fmax(scale, std::abs(static_cast<double>(value)));
    const double tolerance = 1e-6 + scale * (sizeof(T) == 2 ? 2e-2 : 1e-3);
    return std::ranges::equal(first.values<T>(), second.values<T>(), [&](T one, T other) {
      const double difference = std::abs(static_cast<double>(one) - static_cast<double>(other));
      return std::isnan(difference) || difference <= tolerance;
    });
  });
}

auto has_trial_rows(const Tensor& tensor) -> bool { return !tensor.shape.empty() && tensor.shape[0] == trial_rows; }

auto take_first_rows(Tensors& tensors) -> Tensors {
  Tensors rows;
  for (Tensor& rest : tensors) rows.push_back(take_rows(rest, 1));
  return rows;
}

auto is_quick(Runner& runner, const Tensors& inputs) -> bool {
  if (time_run(runner, inputs).value_or(Duration::max()) > hand_off) return false;
  std::size_t reply_size = 0;
  for (const Tensor& output : run(runner, inputs).value_or(Tensors{})) reply_size += output.data.view.size();
  return reply_size <= largest_quick_reply;
}

}  // namespace

auto has_large_rows(const Signature& signature) -> bool { return sample_size(signature, 1) > largest_sample; }

auto rows_affect_each_other(Runner& runner) -> bool {
  Tensors inputs = sample_inputs(runner, trial_rows);
  auto together = run(runner, inputs);
  if (!together || !std::ranges::all_of(inputs, has_trial_rows)) return false;
  if (!std::ranges::all_of(*together, has_trial_rows)) return true;
  for (std::int64_t row = 0; row < trial_rows; ++row) {
    const Tensors in_batch = take_first_rows(*together);
    const auto alone = run(runner, take_first_rows(inputs));
    if (alone && !std::ranges::equal(*alone, in_batch, agree)) return true;
  }
  return false;
}

auto batching_pays(Runner& runner) -> bool {
  const auto alone = time_run(runner, sample_inputs(runner, 1));
  const auto together = time_run(runner, sample_inputs(runner, trial_rows));
  return !alone || !together || *together < 0.85 * trial_rows * *alone;
}

auto measure_quick_shapes(Runner& runner) -> QuickShapes {
  const Signature& signature = runner.network().signature();
  if (!std::ranges::all_of(signature.inputs, [](const TensorSpec& spec) { return spec.shape.has_value(); })) return {};

  QuickShapes quick;
  for (std::int64_t size = 1; sample_size(signature, size) <= largest_sample; size *= 2) {
    const Tensors inputs = sample_inputs(runner, size, size);
    QuickShapes shapes{std::from_range, inputs | std::views::transform(&Tensor::shape)};
    if (shapes == quick || !is_quick(runner, inputs)) break;
    quick = std::move(shapes);
    if (std::cmp_greater(size, largest_sample)) break;  // Inputs with a dimension of 0 never grow.
  }
  return quick;
}

}  // namespace portico
