#pragma once

#include <cstdint>
#include <mutex>
#include <stop_token>
#include <string_view>
#include <utility>

#include "base/worker_pool.h"
#include "capi/error.h"
#include "capi/gate.h"
#include "server/server.h"

/// A `Server` that any thread may call, and that also waits for the calls made in this process as it stops.
struct portico_server {
  explicit portico_server(portico::ServerSettings settings) : server_{std::move(settings)} {}
  ~portico_server() { stop(portico::Clock::now()); }

  auto core() -> portico::Server& { return server_; }
  auto reporter() const -> portico::metrics::Reporter& { return server_.reporter(); }
  auto catalog() const -> const portico::Catalog& { return server_.catalog(); }

  /// Keeps the server from stopping. Whatever else is taken from the server must be dropped before it.
  auto admit() -> portico::capi::Outcome<portico::capi::Gate::Pass>;
  auto check_running() const -> portico::capi::Outcome<>;
  auto is_running() const -> bool { return !gate_.is_closed(); }

  /// Fires when the time allowed for stopping is up.
  auto giving_up() const -> std::stop_token { return giving_up_.get_token(); }

  /// For callbacks that must not run on the thread that ended their call.
  auto messenger() -> portico::Executor& { return messenger_; }

  auto listen(const portico::transport::Address& address) -> portico::capi::Outcome<std::uint16_t>;
  void stop(portico::TimePoint deadline);

 private:
  portico::Server server_;
  std::mutex lifecycle_;  // `Server` listens and stops from one thread at a time.
  portico::capi::Gate gate_;
  std::stop_source giving_up_;
  portico::WorkerPool messenger_{1};
};

namespace portico::capi {

/// As the catalog takes it.
inline auto version_text(const char* version) -> std::string_view { return version ? version : ""; }

}  // namespace portico::capi
