#pragma once

#include <cstdint>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "base/alarm_clock.h"
#include "base/byte_budget.h"
#include "base/lane.h"
#include "base/worker_pool.h"
#include "server/engines.h"
#include "server/settings.h"
#include "serving/catalog.h"
#include "transport/router.h"
#include "transport/transport.h"

namespace portico {

struct LoadReport {
  std::string name;
  Result<ModelHandle> model;
};

/// A whole server: engines, models, workers and, if asked, listeners. Call it from one thread.
/// Model handles must be dropped before it is destroyed.
class Server {
 public:
  explicit Server(ServerSettings settings);
  ~Server() { stop(Clock::now()); }

  /// Health checks are answered from here on, also while models load.
  auto listen(const std::string& host, std::uint16_t port) -> Result<transport::Address>;

  /// Loads every source and then turns ready. One that fails does not stop the rest.
  auto load_models(const std::stop_token& give_up = {}) -> std::vector<LoadReport>;

  /// Finishes accepted work, and cancels what is left at `deadline`.
  void stop(TimePoint deadline);

 private:
  auto load(ModelSpec spec, std::size_t model_count) -> Result<ModelHandle>;

  ServerSettings settings_;
  Engines engines_;
  ByteBudget budget_;
  WorkerPool workers_;
  Lane decoding_{workers_, workers_.size()};  // Inflating and parsing, before a request reaches its model.
  AlarmClock alarms_;
  transport::Router router_;
  std::unique_ptr<transport::Transport> transport_;
  Catalog catalog_;
};

}  // namespace portico
