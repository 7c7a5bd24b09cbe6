#pragma once

#include <functional>
#include <memory>

#include "backend/servable.h"

namespace portico {

struct Job;

/// A servable on the way to a model. Stages hand each other whole jobs, which carry their own timings.
class Stage : public Servable {
 public:
  /// Keeps the promises of `Servable::submit`.
  virtual void accept(Job&& job) = 0;

  /// Makes a job that no statistics count.
  void submit(Request request, std::unique_ptr<Sink> sink) final;

  /// The refusal that any job would get now because a queue is full. It spares reading a large request.
  virtual auto check_room() -> Result<void> { return {}; }

  /// Never blocks. Most models are ready for as long as they are loaded, and answer before this returns.
  virtual void check_ready(std::move_only_function<void(Result<void>)> done) { done({}); }
};

}  // namespace portico
