#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/result.h"

namespace portico {

/// Changes which of the sources' models are served. A name is only ever looked up among those that the sources list.
/// Callable from any thread.
class ModelControl {
 public:
  /// Called exactly once, on the loader's thread or before the call returns, so it must not wait for another change.
  using Done = std::move_only_function<void(Result<void>)>;

  virtual ~ModelControl() = default;

  /// Reads the model's files now, and loads what is new, has changed or failed before. Fails if any of that fails.
  virtual void load(std::string name, Done done) = 0;

  /// Takes the model out of service until it is loaded again. Accepted requests still finish.
  virtual void unload(std::string name, Done done) = 0;

  /// As `load` for every model that should be served, after listing the sources again.
  virtual void reload(Done done) = 0;

  /// The models in the sources now, loaded or not, sorted. It reads the disk, so keep it off I/O threads.
  virtual auto available() const -> std::vector<std::string> = 0;
};

}  // namespace portico
