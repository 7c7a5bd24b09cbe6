#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include <openvino/runtime/core.hpp>

#include "backend/load_options.h"
#include "base/result.h"

namespace portico::vino {

/// A compiled model that can be replaced. A run that fails on its inputs' shapes leaves the CPU plugin's graph half
/// resized, and later runs, from any request, then fail or give wrong results. Callable from any thread.
class Program {
 public:
  /// Gives a fresh compiled model at each call, from any thread. May throw.
  using Compile = std::function<Result<ov::CompiledModel>()>;

  explicit Program(Compile compile);

  /// Compiles if need be. May throw.
  auto compiled() -> Result<std::shared_ptr<ov::CompiledModel>>;

  /// Ensures that `compiled` never returns `spoiled` again.
  void discard(const std::shared_ptr<ov::CompiledModel>& spoiled);

  /// A program of the same model, yet to be compiled.
  auto twin() const -> std::shared_ptr<Program>;

 private:
  Compile compile_;  ///< Keeps the plugins loaded.
  std::mutex mutex_;
  std::shared_ptr<ov::CompiledModel> compiled_;
};

auto compiling(ov::Core core, std::shared_ptr<ov::Model> model, LoadOptions options) -> Program::Compile;

}  // namespace portico::vino
