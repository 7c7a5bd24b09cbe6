#pragma once

#include <chrono>

#include "portico/portico.h"
#include "server/settings.h"

struct portico_settings {
  portico::ServerSettings server{.rollout = {.poll_interval = std::chrono::seconds{1}}};
  bool allows_admin = false;
  bool allows_reload = false;
  bool allows_shared_memory = false;

  /// `server`, with the permissions that have been given.
  auto assemble() const -> portico::ServerSettings;
};
