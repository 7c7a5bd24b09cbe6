#include "serving/trial.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "serving/batching.h"
#include "serving/samples.h"
#include "tensor/rows.h"

namespace portico {
namespace {

using namespace std::chrono_literals;

/// Waking a worker, and being woken by it, delays a reply by about this much.
constexpr Duration hand_off = 50us;

/// Sharing out a shorter run costs about what it saves.
constexpr Duration shortest_slow_run = 500us;
constexpr std::size_t least_slow_weights = 1UZ << 20;

constexpr std::size_t largest_small_request = 64UZ << 10;
constexpr std::size_t largest_quick_request = 1UZ << 20;  // More could hardly be read in the time of a hand-off.
constexpr std::size_t largest_sample = 64UZ << 20;
constexpr std::size_t largest_quick_reply = 16UZ << 10;  // The loop also encodes it.

auto take_first_rows(std::vector<NamedTensor>& tensors) -> std::vector<NamedTensor> {
  std::vector<NamedTensor> rows;
  rows.reserve(tensors.size());
  for (auto& [name, rest] : tensors) rows.push_back({name, take_rows(rest, 1)});
  return rows;
}

auto is_fixed_but_for_rows(const TensorSpec& input) -> bool {
  return input.shape && !std::ranges::contains(*input.shape | std::views::drop(1), any_size);
}

}  // namespace

auto agree(const Tensor& first, const Tensor& second) -> bool {
  if (first.shape != second.shape) return false;
  if (!is_floating(first.type)) return std::ranges::equal(first.data.view, second.data.view);
  return visit_fixed_width(first.type, [&]<class T>(std::type_identity<T>) {
    double scale = 0;
    for (const T value : first.values<T>()) {
      if (const double size = std::abs(static_cast<double>(value)); std::isfinite(size)) scale = std::max(scale, size);
    }
    const double tolerance = 1e-6 + scale * (sizeof(T) == 2 ? 2e-2 : 1e-3);
    return std::ranges::equal(first.values<T>(), second.values<T>(), [&](T one, T other) {
      const auto left = static_cast<double>(one);
      const auto right = static_cast<double>(other);
      return left == right || std::abs(left - right) <= tolerance || (std::isnan(left) && std::isnan(right));
    });
  });
}

Trials::Trials(Runner& runner, const Signature& allowed, std::int64_t batch_rows)
    : runner_{runner}, allowed_{allowed}, batch_rows_{std::min(batch_rows, most_rows(allowed))} {}

auto Trials::has_large_rows() const -> bool { return sample_size(allowed_, 1) > largest_small_request; }

auto Trials::compare_rows() -> RowComparison {
  using enum RowComparison;
  if (!can_try_a_batch()) return could_not_run;
  Tensors inputs = sample_inputs(batch_rows_);
  auto together = runner_.answer(request_for(inputs));
  if (!together) return could_not_run;
  const auto has_every_row = [this](const Tensor& output) {
    return !output.shape.empty() && output.shape.front() == batch_rows_;
  };
  if (!std::ranges::all_of(together->outputs, has_every_row, &NamedTensor::tensor)) return different;
  RowComparison outcome = alike;
  for (std::int64_t row = 0; row < batch_rows_; ++row) {
    const Tensors in_batch = take_first_rows(together->outputs);
    const auto alone = runner_.answer(request_for(take_first_rows(inputs)));
    if (!alone) {
      outcome = could_not_run;
    } else if (!std::ranges::equal(alone->outputs, in_batch, agree, &NamedTensor::tensor, &NamedTensor::tensor)) {
      return different;
    }
  }
  return outcome;
}

auto Trials::batching_pays() -> bool {
  if (!can_try_a_batch()) return true;
  const auto alone = time_run(request_for(sample_inputs(1)));
  const auto together = time_run(request_for(sample_inputs(batch_rows_)));
  return !alone || !together || *together < 0.85 * (batch_rows_ * *alone);
}

auto Trials::measure_quick_shapes() -> QuickShapes {
  if (!std::ranges::all_of(allowed_.inputs, [](const TensorSpec& spec) { return spec.shape.has_value(); })) return {};

  QuickShapes quick;
  for (std::int64_t size = 1; sample_size(allowed_, size, size) <= largest_quick_request; size *= 2) {
    const Request request = request_for(sample_inputs(size, size));
    QuickShapes shapes;
    for (const NamedTensor& input : request.inputs) shapes.push_back(input.tensor.shape);
    if (shapes == quick || !is_quick(request)) break;
    quick = std::move(shapes);
    if (std::cmp_greater(size, largest_quick_request)) break;  // Inputs with a dimension of 0 never grow.
  }
  return quick;
}

auto is_large(const GraphFacts& facts) -> bool { return facts.weight_bytes >= least_slow_weights; }

auto Trials::is_slow() -> bool {
  const auto taken = one_row_of_zeros().and_then([this](const Request& request) { return time_run(request); });
  return taken ? *taken >= shortest_slow_run : is_large(runner_.network().facts());
}

void Trials::warm_up_if_cold() {
  if (runner_.has_run()) return;
  if (const auto request = one_row_of_zeros()) std::ignore = runner_.answer(*request);
}

auto Trials::one_row_of_zeros() const -> std::optional<Request> {
  if (sample_size(allowed_, 1) > largest_sample) return std::nullopt;
  Tensors inputs;
  for (const TensorSpec& input : allowed_.inputs) {
    if (input.optional) continue;
    if (!is_fixed_but_for_rows(input)) return std::nullopt;
    inputs.push_back({input.name, zero_tensor(input.type, sample_shape(input, 1))});
  }
  return request_for(std::move(inputs));
}

auto Trials::can_try_a_batch() const -> bool {
  const auto takes_both = [this](const TensorSpec& input) {
    return !input.shape ||
           (!input.shape->empty() && input.range_of(0).contains(1) && input.range_of(0).contains(batch_rows_));
  };
  return batch_rows_ > 1 && std::ranges::all_of(allowed_.inputs, takes_both) &&
         sample_size(allowed_, batch_rows_) <= largest_sample;
}

auto Trials::sample_inputs(std::int64_t rows, std::int64_t other_sizes) const -> Tensors {
  SampleValues values;
  Tensors inputs;
  for (const TensorSpec& input : allowed_.inputs) {
    inputs.push_back({input.name, values.draw(input.type, sample_shape(input, rows, other_sizes))});
  }
  return inputs;
}

auto Trials::request_for(Tensors inputs) const -> Request {
  Request request{.inputs = std::move(inputs)};
  if (allowed_.outputs.size() == runner_.network().signature().outputs.size()) return request;
  for (const TensorSpec& output : allowed_.outputs) request.outputs.push_back({output.name});
  return request;
}

/// The best of a few runs, since the first is cold and any may be interrupted. Slow models get fewer.
auto Trials::time_run(const Request& request) -> std::optional<Duration> {
  Duration best = Duration::max();
  for (int attempt = 0; attempt < 2 || (attempt < 8 && best < 1ms); ++attempt) {
    const TimePoint start = Clock::now();
    if (!runner_.answer(request)) return std::nullopt;
    best = std::min(best, Clock::now() - start);
  }
  return best;
}

auto Trials::is_quick(const Request& request) -> bool {
  if (time_run(request).value_or(Duration::max()) > hand_off) return false;
  const Response reply = runner_.answer(request).value_or(Response{});
  std::size_t reply_size = 0;
  for (const NamedTensor& output : reply.outputs) reply_size += output.tensor.data.view.size();
  return reply_size <= largest_quick_reply;
}

}  // namespace portico
