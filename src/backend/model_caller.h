#pragma once

#include <functional>
#include <memory>
#include <string>

#include "backend/servable.h"

namespace portico {

/// How a model reaches the others of its server. Callable from any thread, and never blocks.
class ModelCaller {
 public:
  /// Called exactly once, on any thread, and possibly before the call returns.
  using Done = std::move_only_function<void(Result<void>)>;

  struct Target {
    std::string model;
    std::string version;  ///< As clients write it.
  };

  virtual ~ModelCaller() = default;

  /// As `Servable::submit`, for a request that is not yet checked. A model that streams needs `takes_stream`.
  virtual void submit(const Target& target, Request request, bool takes_stream, std::unique_ptr<Sink> sink) = 0;

  virtual void check_ready(const Target& target, Done done) = 0;
  virtual void load(std::string model, Done done) = 0;
  virtual void unload(std::string model, Done done) = 0;
};

}  // namespace portico
