#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "serving/runner.h"
#include "serving/scheduler.h"

namespace portico {

/// Equal but for the rounding that a different order of sums brings.
auto agree(const Tensor& first, const Tensor& second) -> bool;

enum class RowComparison { alike, different, could_not_run };

/// Runs on made-up inputs. A trial proves nothing about a graph, so it may only rule things out.
class Trials {
 public:
  /// `allowed` is the part of the model's signature that requests can reach. Trials stay within it.
  Trials(Runner& runner, const Signature& allowed, std::int64_t batch_rows = 8);

  /// Whether the smallest request is so large that trial batches would slow a load.
  auto has_large_rows() const -> bool;

  /// Whether sample rows get the answers together that they get alone.
  auto compare_rows() -> RowComparison;

  /// False if a batch takes about as long as its rows would one by one.
  auto batching_pays() -> bool;

  /// Empty if even the smallest request is slower than a hand-off.
  auto measure_quick_shapes() -> QuickShapes;

  /// Whether a run is long enough to gain from several cores. Where sizes are free, its weights have to tell.
  auto is_slow() -> bool;

  /// Runs the smallest request once, if nothing has run yet and only its rows need guessing. It may fail.
  void warm_up_if_cold();

 private:
  using Tensors = std::vector<NamedTensor>;

  auto can_try_a_batch() const -> bool;
  auto one_row_of_zeros() const -> std::optional<Request>;
  auto sample_inputs(std::int64_t rows, std::int64_t other_sizes = 1) const -> Tensors;
  auto request_for(Tensors inputs) const -> Request;
  auto time_run(const Request& request) -> std::optional<Duration>;
  auto is_quick(const Request& request) -> bool;

  Runner& runner_;
  const Signature& allowed_;
  std::int64_t batch_rows_;
};

/// Whether its weights suggest a run that gains from several cores.
auto is_large(const GraphFacts& facts) -> bool;

}  // namespace portico
