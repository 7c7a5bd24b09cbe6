#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "tuning/load.h"

namespace portico::tuning {

struct BenchOptions {
  std::vector<unsigned> concurrencies;  ///< A step for each, unless there are rates.
  std::vector<double> rates;
  Duration duration{};  ///< Of each step, as is the count. Zero for the default.
  std::optional<std::size_t> requests;
  Duration warm_up = std::chrono::milliseconds{500};
};

auto plan_steps(const BenchOptions& options) -> Result<std::vector<Load>>;

/// Each step follows a warm-up under its own load, since connections and replicas are made when first needed.
auto run_steps(const std::vector<Load>& steps, Duration warm_up, const Send& send,
               const std::function<void(double share_done, const Load& step)>& progress, const Timer& timer = {})
    -> std::vector<Measurement>;

/// "4 callers" or "250/s".
auto describe_load(const Load& load) -> std::string;

}  // namespace portico::tuning
