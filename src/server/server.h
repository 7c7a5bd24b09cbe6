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
#include "serving/queue_depth.h"
#include "serving/spreading.h"
#include "transport/router.h"
#include "transport/transport.h"

namespace portico {

namespace metrics {
class Reporter;
}

class Deployment;
class KeyFile;
class Puller;

/// A whole server: engines, models, workers and, if asked, listeners. Listen, load and stop from one thread at a time.
/// Model handles must be dropped before it is destroyed.
class Server {
 public:
  explicit Server(ServerSettings settings);
  ~Server();

  /// Health checks are answered from here on, also while models load.
  auto listen(const transport::Address& address) -> Result<transport::Address>;

  /// Opens a port that answers nothing but scrapes.
  auto listen_for_scrapes(const transport::Address& address) -> Result<transport::Address>;

  /// Opens a port that answers nothing but liveness and readiness, over REST.
  auto listen_for_probes(const transport::Address& address) -> Result<transport::Address>;

  /// Call it once. It pulls remote sources, tries the models asked for at start, and then follows their files. A model
  /// that fails does not stop the rest, and the catalog says why. Fails only if the settings or a whole source are
  /// unusable.
  auto load_models(const std::stop_token& give_up = {}) -> Result<void>;

  auto catalog() const -> const Catalog& { return catalog_; }
  auto router() const -> const transport::Router& { return router_; }
  auto reporter() const -> metrics::Reporter& { return *reporter_; }
  auto control() -> ModelControl&;

  /// Serves another source's models too, and pulls nothing. Callable from any thread. Fails as `ModelControl::load`
  /// does.
  void add_source(Source source, ModelControl::Done done);

  /// Fails readiness checks from here on, and changes nothing else.
  void turn_unready() { catalog_.mark_draining(); }

  /// Closes the listeners, and waits until their requests are answered or `deadline`. From here on no model loads, and
  /// no batch waits to fill.
  void drain(TimePoint deadline);

  /// Finishes accepted work, and cancels what is left at `deadline`.
  void stop(TimePoint deadline);

 private:
  auto open_port(const transport::Address& address, const transport::Router* routes) -> Result<transport::Address>;
  auto transport_services() -> Result<transport::Services>;
  auto load(ModelSpec spec) -> Result<ModelHandle>;
  auto load_unlisted(const std::shared_ptr<QueueDepth>& depth, ModelSpec spec) -> Result<ModelHandle>;

  ServerSettings settings_;
  std::stop_source stopping_;
  Engines engines_;
  ByteBudget budget_;
  ByteBudget second_copies_;
  WorkerPool workers_;
  IdleCores idle_cores_{workers_, second_copies_};
  Lane decoding_{workers_, workers_.size(), settings_.max_queue, &budget_};  // Inflating and parsing.
  AlarmClock alarms_;
  QueueDepths queue_depths_;
  std::unique_ptr<metrics::Reporter> reporter_;
  std::unique_ptr<Puller> puller_;
  std::unique_ptr<Deployment> deployment_;  // Outlives all that may hold a model's handle.
  transport::Router router_;
  transport::Router scrape_router_;
  transport::Router probe_router_;
  std::unique_ptr<KeyFile> key_file_;
  std::vector<transport::Observer*> observers_;
  std::unique_ptr<transport::Transport> transport_;
  Catalog catalog_;
};

}  // namespace portico
