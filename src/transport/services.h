#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "base/byte_budget.h"
#include "base/lane.h"
#include "transport/address.h"
#include "transport/cors_settings.h"
#include "transport/limits.h"
#include "transport/observer.h"

namespace portico::transport {

class Keyring;
class Router;

/// What a port's connections share. Everything here outlives them.
struct Services {
  std::reference_wrapper<const Router> router;
  ByteBudget& budget;
  Lane& workers;
  Limits limits;
  Protocols protocols = Protocols::http_and_grpc;
  std::uint16_t port = 0;  ///< 0 for a Unix socket.

  const Keyring* keys = nullptr;  ///< Null if nobody needs a key.
  CorsSettings cors;
  std::span<Observer* const> observers;
  AccessLog access_log;
  bool is_surplus = false;  ///< These connections are over `max_connections`, and are kept only to be told so.
};

}  // namespace portico::transport
