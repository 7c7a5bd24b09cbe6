#include "tuning/bench.h"

#include <algorithm>
#include <format>

namespace portico::tuning {
namespace {

using namespace std::chrono_literals;

constexpr unsigned connections_for_a_rate = 64;
constexpr double lowest_rate = 0.01;
constexpr double highest_rate = 1e7;

}  // namespace

auto plan_steps(const BenchOptions& options) -> Result<std::vector<Load>> {
  Load step{.duration = options.duration};
  if (step.duration == Duration::zero()) step.duration = options.requests ? 1h : 2s;
  step.requests = options.requests.value_or(step.requests);
  std::vector<Load> steps;
  if (options.rates.empty()) {
    for (const unsigned count :
         options.concurrencies.empty() ? std::vector{1U, 2U, 4U, 8U, 16U} : options.concurrencies) {
      steps.emplace_back(step).concurrency = count;
    }
    return steps;
  }

  if (options.concurrencies.size() > 1) {
    return invalid("with --rate, --concurrency is the most requests in flight; give it one number");
  }
  step.concurrency = options.concurrencies.empty() ? connections_for_a_rate : options.concurrencies.front();
  for (const double rate : options.rates) {
    if (const bool is_in_range = rate >= lowest_rate && rate <= highest_rate; !is_in_range) {
      return invalid("--rate: expected {} to {:.0f} requests a second, got {}", lowest_rate, highest_rate, rate);
    }
    steps.emplace_back(step).rate = rate;
  }
  return steps;
}

auto run_steps(const std::vector<Load>& steps, Duration warm_up, const Send& send,
               const std::function<void(double, const Load&)>& progress, const Timer& timer)
    -> std::vector<Measurement> {
  std::vector<Measurement> results;
  for (const Load& step : steps) {
    const auto report = [&](double share) {
      progress((static_cast<double>(results.size()) + share) / static_cast<double>(steps.size()), step);
    };
    report(0);
    Load untimed = step;
    untimed.duration = warm_up;
    if (warm_up > Duration::zero()) run_load(untimed, send, {}, timer);
    results.push_back(run_load(step, send, report, timer));
  }
  return results;
}

auto describe_load(const Load& load) -> std::string {
  if (load.rate) return std::format("{:.10g}/s", *load.rate);
  return std::format("{} caller{}", load.concurrency, load.concurrency == 1 ? "" : "s");
}

}  // namespace portico::tuning
