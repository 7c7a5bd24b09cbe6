#include "metrics/registry.h"

#include <ranges>

#include "serving/meter.h"

namespace portico::metrics {

void Registry::track(const Load& load, TimePoint now) {
  const ModelVersion& model = *load.model;
  model.meter->keep_details(buckets_);

  const std::scoped_lock lock{mutex_};
  History& history = histories_[{model.spec.name, model.spec.version}];
  history.loads.push_back({load.model, model.meter, load.queue_depth, model.replicas});
  history.load_time = load.time;
  tidy(now);
}

auto Registry::read(const ModelFilter& is_wanted, TimePoint now) -> std::vector<Series> {
  const std::scoped_lock lock{mutex_};
  tidy(now);
  std::vector<Series> all;
  for (const auto& [key, history] : histories_) {
    if (!is_wanted(key.first)) continue;
    Series series{
        .model = key.first, .version = key.second, .counted = history.of_earlier_loads, .load_time = history.load_time};
    for (const Tracked& load : history.loads) {
      series.counted += load.meter->read();
      series.queued += load.queue_depth->own();
      series.replicas = load.replicas;
    }
    all.push_back(std::move(series));
  }
  return all;
}

/// Lets go of the meters that will count no more, and then of the versions that have long had none.
void Registry::tidy(TimePoint now) {
  for (History& history : std::views::values(histories_)) {
    if (!history.loads.empty()) history.last_seen_loaded = now;
    std::erase_if(history.loads, [&history](const Tracked& load) {
      if (!load.model.expired()) return false;
      const Measurements last = load.meter->read();
      if (last.in_flight() > 0) return false;
      history.of_earlier_loads += last;
      return true;
    });
  }
  std::erase_if(histories_, [now](const auto& entry) { return now - entry.second.last_seen_loaded > afterlife; });
}

}  // namespace portico::metrics
