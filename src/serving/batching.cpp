#include "serving/batching.h"

#include <algorithm>

#include "tensor/rows.h"

namespace portico {
namespace {

/// Inputs that differ in rows rely on broadcasting, which a neighbour's rows would upset.
auto is_made_of_rows(const Request& request) -> bool {
  return !request.inputs.empty() && std::ranges::all_of(request.inputs, [&](const NamedTensor& input) {
    return !input.tensor.shape.empty() && input.tensor.shape.front() == rows_of(request) &&
           !input.tensor.data.view.empty();
  });
}

auto have_like_inputs(const Request& first, const Request& second) -> bool {
  return std::ranges::equal(first.inputs, second.inputs, [](const NamedTensor& one, const NamedTensor& other) {
    return one.name == other.name && have_like_rows(one.tensor, other.tensor);
  });
}

}  // namespace

BatchPlan::BatchPlan(const Request& first, BatchLimits limits) : first_{&first}, room_{limits} {
  if (!is_made_of_rows(first) || !take_room(first)) room_ = {};
}

auto BatchPlan::try_add(const Request& request) -> bool {
  return !is_full() && is_made_of_rows(request) && have_like_inputs(*first_, request) && take_room(request);
}

auto BatchPlan::take_room(const Request& request) -> bool {
  std::size_t bytes = 0;
  for (const NamedTensor& input : request.inputs) bytes += input.tensor.data.view.size();
  if (rows_of(request) > room_.rows || bytes > room_.bytes) return false;
  room_.rows -= rows_of(request);
  room_.bytes -= bytes;
  return true;
}

}  // namespace portico
