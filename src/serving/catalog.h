#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/executor.h"
#include "base/grant.h"
#include "base/read_mostly_mutex.h"
#include "base/result.h"
#include "serving/model_version.h"

namespace portico {

enum class VersionState { loading, serving, unloading, unloaded, failed };

auto name_of(VersionState state) -> std::string_view;

struct VersionStatus {
  VersionState state = VersionState::loading;
  ModelHandle model;           ///< While it is serving.
  std::optional<Error> error;  ///< Why it failed or, if it is serving, why its changed files are not in use.
};

using Aliases = std::map<std::string, std::int64_t, std::less<>>;

struct ModelStatus {
  std::map<std::int64_t, VersionStatus> versions;
  Aliases aliases;
  std::optional<std::int64_t> default_version;  ///< One that is serving, if any is.
  std::optional<Error> error;                   ///< Why its folder or settings cannot be read.

  /// Its own error, or else that of its highest version with one.
  auto problem() const -> std::optional<Error>;
};

using ModelStatuses = std::map<std::string, ModelStatus, std::less<>>;

/// Which versions of which models can answer. Callable from any thread.
class Catalog {
 public:
  /// Requests see all of the old status or all of the new.
  void publish(const std::string& name, ModelStatus status);
  void remove(const std::string& name);

  /// `version` is as clients write it: a number or an alias. Empty, or 0 where there is no version 0, means the
  /// default. One that is loading or has failed is `unavailable`; one that was unloaded is `not_found`.
  auto find(std::string_view name, std::string_view version, const Grant& grant = Grant::full) const
      -> Result<ModelHandle>;

  auto serving_versions(std::string_view name) const -> std::vector<std::int64_t>;

  // Copies. They keep their versions loaded, so drop them soon.
  auto status_of(std::string_view name) const -> std::optional<ModelStatus>;
  auto statuses() const -> ModelStatuses;

  auto size() const -> std::size_t;

  /// Whether the models asked for at start can answer. Once true, it stays so until the server drains.
  auto is_ready() const -> bool;
  void mark_ready() { starting_.request_stop(); }

  /// Its stop is requested as the catalog becomes ready.
  auto starting() const -> std::stop_token { return starting_.get_token(); }

  /// Turns readiness off for good, so that load balancers look elsewhere. Models go on answering.
  void mark_draining() { draining_.request_stop(); }
  auto draining() const -> std::stop_token { return draining_.get_token(); }

 private:
  mutable ReadMostlyMutex mutex_;
  ModelStatuses models_;
  std::stop_source starting_;
  std::stop_source draining_;
};

/// The error, told of the model that it concerns.
auto about_model(std::string_view name, const Error& error) -> Error;

}  // namespace portico
