#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "serving/measurements.h"
#include "serving/model_version.h"
#include "serving/queue_depth.h"

namespace portico::metrics {

/// What is known of one version of one model, over all the times that it was loaded.
struct Series {
  std::string model;
  std::int64_t version = 0;
  Measurements counted;
  std::int64_t queued = 0;     ///< Those of the requests in flight that wait.
  std::int64_t undecoded = 0;  ///< Requests that wait to be decoded, and so are not yet in flight.
  unsigned replicas = 0;       ///< Zero once it is unloaded.
  Duration load_time{};        ///< Of its last load.

  auto queue_depth() const -> std::int64_t { return undecoded + queued; }
};

/// One load of a version.
struct Load {
  ModelHandle model;
  std::shared_ptr<const QueueDepth> queue_depth;
  Duration time{};
};

using ModelFilter = std::function<bool(std::string_view model)>;

/// Keeps counts by model and version, so that they outlast the loaded models. Only loading makes a series, never a
/// request. Callable from any thread.
class Registry {
 public:
  /// An unloaded version stays this long, so that its last requests are scraped.
  static constexpr std::chrono::minutes afterlife{5};

  explicit Registry(std::vector<Duration> bounds) : buckets_{std::make_shared<const Buckets>(std::move(bounds))} {}

  auto buckets() const -> const Buckets& { return *buckets_; }

  /// Call it before the model serves. It does not keep the model loaded.
  void track(const Load& load, TimePoint now);

  /// Sorted by model and version.
  auto read(const ModelFilter& is_wanted, TimePoint now) -> std::vector<Series>;

 private:
  struct Tracked {
    std::weak_ptr<const ModelVersion> model;
    std::shared_ptr<const Meter> meter;
    std::shared_ptr<const QueueDepth> queue_depth;
    unsigned replicas;
  };

  struct History {
    std::vector<Tracked> loads;  ///< An old one may still be finishing its requests.
    Measurements of_earlier_loads;
    Duration load_time{};
    TimePoint last_seen_loaded;
  };

  void tidy(TimePoint now);

  const std::shared_ptr<const Buckets> buckets_;
  std::mutex mutex_;
  std::map<std::pair<std::string, std::int64_t>, History> histories_;
};

}  // namespace portico::metrics
