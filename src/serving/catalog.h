#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <shared_mutex>
#include <string>
#include <string_view>
#include <vector>

#include "base/executor.h"
#include "base/result.h"
#include "serving/model_version.h"

namespace portico {

/// Which versions of which models can answer. Callable from any thread.
class Catalog {
 public:
  /// Records a version as serving, or why it is not.
  void set(const std::string& name, std::int64_t version, Result<ModelHandle> state);

  /// `version` is as clients write it. Empty, or 0 where there is no version 0, means the highest that serves.
  auto find(std::string_view name, std::string_view version) const -> Result<ModelHandle>;

  auto serving_versions(std::string_view name) const -> std::vector<std::int64_t>;

  /// Whether the models asked for at start have all loaded or failed.
  auto is_ready() const -> bool;
  void mark_ready();

  /// Runs `task` as the catalog becomes ready, or now if it is.
  void when_ready(Task task);

 private:
  using Versions = std::map<std::int64_t, Result<ModelHandle>, std::greater<>>;

  mutable std::shared_mutex mutex_;
  std::map<std::string, Versions, std::less<>> models_;
  bool ready_ = false;
  std::vector<Task> awaiting_ready_;
};

/// The error, told of the model that it concerns.
auto about_model(std::string_view name, const Error& error) -> Error;

}  // namespace portico
