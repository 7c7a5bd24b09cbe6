#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "serving/example.h"

namespace portico::openapi {

/// Remembers each version's example, so that reading the document again runs no model. It keeps no version loaded.
/// Callable from any thread.
class ExampleStore {
 public:
  /// Never blocks. Calls `done` on any thread, with nothing if the model has no example or is too busy to try one.
  void get(const ModelHandle& model, std::move_only_function<void(std::optional<Example>)> done);

 private:
  using Version = std::weak_ptr<const ModelVersion>;

  void remember(Version version, std::optional<Example> example);

  std::mutex mutex_;
  std::map<Version, std::optional<Example>, std::owner_less<>> known_;
};

}  // namespace portico::openapi
