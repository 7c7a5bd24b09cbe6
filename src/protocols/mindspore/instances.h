#pragma once

// A call of a method on a list of instances. Each is a request of its own, so they share the model's batching and fail
// alone.

#include <cstddef>
#include <functional>
#include <span>
#include <stop_token>
#include <string>

#include <absl/container/inlined_vector.h>

#include "base/byte_budget.h"
#include "protocols/mindspore/method.h"
#include "protocols/mindspore/services.h"

namespace portico::mindspore {

/// An instance's inputs until it has run, and then its outputs or its error.
using Instance = Result<Tensors>;

struct Call {
  Method method;
  Lease lease;  ///< For the request and its instances.
  TimePoint deadline = never;
  std::stop_token cancellation;
  std::string id;
  Arrival arrival;
  absl::InlinedVector<Instance, 1> instances;

  /// Adds an instance, whose inputs `read(inputs)` puts in their places in the signature, with their names.
  template <class Read>
  auto add_instance(Read read) -> Result<void> {
    Tensors inputs(method.signature().inputs.size());
    Result<void> outcome = read(inputs);
    if (outcome) outcome = add(std::move(inputs));
    if (outcome) return {};
    return Failure{outcome.error().within(std::format("instance {}", instances.size()))};
  }

  /// Fails if one that is needed has no name.
  auto add(Tensors inputs) -> Result<void>;
};

using Reply = std::move_only_function<void(Call& done)>;

/// Calls `reply` once, on any thread, unless the call is cancelled first. There must be an instance.
/// `loop` is as `Request::caller_loop`.
void run(Call call, Executor* loop, const Services& services, Reply reply);

/// Null unless every instance failed in the same way. The protocol then gives that error for the whole request.
auto common_error(std::span<const Instance> instances) -> const Error*;

}  // namespace portico::mindspore
