#include "serving/batching.h"

#include <algorithm>
#include <optional>

#include "serving/model_spec.h"
#include "tensor/rows.h"
#include "tensor/strings.h"

namespace portico {
namespace {

// Batching that nobody asked for saves a run's fixed cost, which is worth only a little copying.
constexpr std::size_t largest_automatic_batch = 512UZ << 10;
constexpr std::size_t largest_declared_batch = 256UZ << 20;

/// Inputs that differ in rows rely on broadcasting, which a neighbour's rows would upset.
auto is_made_of_rows(const Request& request) -> bool {
  return !request.inputs.empty() && std::ranges::all_of(request.inputs, [&](const NamedTensor& input) {
    return !input.tensor.shape.empty() && input.tensor.shape.front() == rows_of(request) &&
           !input.tensor.data.view.empty();
  });
}

auto have_like_inputs(const Request& first, const Request& second) -> bool {
  return first.signature == second.signature &&
         std::ranges::equal(first.inputs, second.inputs, [](const NamedTensor& one, const NamedTensor& other) {
           return one.name == other.name && have_like_rows(one.tensor, other.tensor);
         });
}

}  // namespace

auto limits_of_batches(const ModelSpec& spec, const Signature& allowed) -> BatchLimits {
  std::int64_t rows = std::min(static_cast<std::int64_t>(spec.batching.max_rows), most_rows(allowed));
  if (spec.declared.max_rows > 0) rows = std::min(rows, spec.declared.max_rows);
  const bool is_declared = spec.batching.mode == BatchingSpec::Mode::declared;
  return {rows, is_declared ? largest_declared_batch : largest_automatic_batch};
}

auto RaggedRows::with(std::size_t row_size) const -> RaggedRows {
  return {count + 1, std::max(longest, row_size), total + row_size};
}

auto RaggedRows::fits(const BatchLimits& limits) const -> bool {
  const std::size_t size = limits.padding ? static_cast<std::size_t>(count) * longest : total;
  return count <= limits.rows && size <= limits.bytes && size - total <= limits.padding.value_or(0);
}

BatchPlan::BatchPlan(const Request& first, BatchLimits limits) : first_{&first}, limits_{limits} {
  if (!(limits_.counts_requests || is_made_of_rows(first)) || !take_room(first)) limits_ = {};
}

auto BatchPlan::try_add(const Request& request) -> bool {
  if (is_full()) return false;
  return (limits_.counts_requests || (is_made_of_rows(request) && have_like_inputs(*first_, request))) &&
         take_room(request);
}

auto BatchPlan::take_room(const Request& request) -> bool {
  RaggedRows taken = taken_;
  if (limits_.padding) {
    Bytes rest = request.inputs.front().tensor.data.view;
    while (!rest.empty()) taken = taken.with(take_string(rest).size());
  } else {
    taken.count += limits_.counts_requests ? 1 : rows_of(request);
    for (const NamedTensor& input : request.inputs) taken.total += input.tensor.data.view.size();
  }
  if (!taken.fits(limits_)) return false;
  taken_ = taken;
  return true;
}

auto most_rows(const Signature& signature) -> std::int64_t {
  std::int64_t rows = SizeRange::unbounded;
  for (const TensorSpec& input : signature.inputs) {
    if (input.shape && !input.optional) rows = std::min(rows, input.shape->empty() ? 0 : input.range_of(0).most);
  }
  return rows;
}

auto decide_batch(const std::deque<Job>& waiting, BatchLimits limits, const BatchDelay& delay, TimePoint now)
    -> BatchDecision {
  if (waiting.empty()) return WaitUntil{never};
  BatchPlan plan{waiting.front().request, limits};
  TimePoint due = never;
  std::int64_t rows = 0;
  std::optional<std::int64_t> preferred;
  for (const Job& job : waiting) {
    if (rows > 0 && !plan.try_add(job.request)) return Dispatch{preferred.value_or(limits.rows)};
    due = std::min(due, job.after_waiting(delay.longest));
    if (plan.is_full() || job.is_urgent || now >= due) return Dispatch{limits.rows};
    rows += rows_of(job.request);
    if (std::ranges::contains(delay.preferred_rows, static_cast<std::size_t>(rows))) preferred = rows;
  }
  if (preferred) return Dispatch{*preferred};
  return WaitUntil{due};
}

}  // namespace portico
