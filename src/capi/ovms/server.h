#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>

#include "capi/ovms/settings.h"
#include "portico/portico.h"

/// The process's one server, which has a Portico server between a start and a stop. Callable from any thread.
struct OVMS_Server_ {
  using Running = std::shared_ptr<portico_server>;

  void start(const OVMS_ServerSettings& settings, const OVMS_ModelsSettings& models);
  void stop();

  auto is_running() const -> bool { return current() != nullptr; }

  /// Refuses if there is none. It stays valid, though it may be stopped.
  auto running() const -> Running;

 private:
  auto current() const -> Running;

  std::mutex starting_;
  mutable std::mutex mutex_;
  Running running_;
};

namespace portico::ovms_api {

/// As portico.h takes it.
inline auto version_text(std::int64_t version) -> std::string { return version == 0 ? "" : std::to_string(version); }

}  // namespace portico::ovms_api
