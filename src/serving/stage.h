#pragma once

#include <memory>

#include "backend/servable.h"

namespace portico {

struct Job;

/// A servable on the way to a native model. Stages hand each other whole jobs, which carry their own timings.
class Stage : public Servable {
 public:
  /// Keeps the promises of `Servable::submit`.
  virtual void accept(Job job) = 0;

  /// Makes a job that no statistics count.
  void submit(Request request, std::unique_ptr<Sink> sink) final;
};

}  // namespace portico
