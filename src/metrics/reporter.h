#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

#include "base/byte_budget.h"
#include "base/grant.h"
#include "base/lane.h"
#include "base/worker_pool.h"
#include "metrics/host.h"
#include "metrics/registry.h"
#include "metrics/settings.h"
#include "serving/catalog.h"
#include "transport/observer.h"

namespace portico::transport {
class Router;
}

namespace portico::metrics {

/// What is reported on besides the models' own counts. It must all last until `Reporter::stop`.
struct Subjects {
  const Catalog& catalog;
  const ByteBudget& budget;
  const Lane& decoding;  ///< Its lines are named after models.
  std::function<std::size_t()> count_connections;
};

/// A server's metrics. Callable from any thread.
class Reporter final : public transport::Observer {
 public:
  Reporter(Settings settings, Subjects subjects);

  /// Call it before the model serves.
  void track(const Load& load);

  void on_outcome(const transport::Outcome& outcome) override;

  /// With metrics off, the route says how to turn them on.
  void add_routes(transport::Router& router);

  /// The families that concern models, as Prometheus text.
  auto describe_models(const Grant& grant) -> std::string;

  /// Finishes the scrapes that have begun. Call it once no more can, and while their connections' loops exist.
  void stop() { scraper_.finish(); }

 private:
  auto scrape(const Grant& grant) -> std::string;

  const Settings settings_;
  const Subjects subjects_;
  Registry registry_;
  Machine machine_;

  // By status or code.
  std::array<std::atomic<std::uint64_t>, 600> http_errors_{};
  std::array<std::atomic<std::uint64_t>, 17> grpc_errors_{};

  // A scrape of many models would hold up an event loop, and is needed most when every worker is busy.
  WorkerPool scraper_{1};
};

}  // namespace portico::metrics
