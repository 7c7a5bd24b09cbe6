#include "metrics/ovms_names.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <format>
#include <map>

#include "base/text.h"
#include "metrics/exposition.h"

namespace portico::metrics {
namespace {

constexpr auto bounds = [] {
  std::array<Duration, 33> all{};
  for (double microseconds = 10; Duration& bound : all) {
    bound = std::chrono::microseconds{static_cast<std::int64_t>(microseconds)};
    microseconds *= 1.8;
  }
  return all;
}();
constexpr Scale microseconds{std::chrono::microseconds{1}, bounds};

/// Those that OVMS has are there from the start, as they are in OVMS.
template <std::uint64_t Traffic::* Outcome>
void write_requests(const Samples& samples, const Series& series, const Buckets& /*buckets*/) {
  std::map<std::array<std::string_view, 3>, std::uint64_t> counts;
  for (const std::string_view carrier : {"REST", "gRPC"}) {
    counts[{"KServe", carrier, "ModelInfer"}] = counts[{"TensorFlowServing", carrier, "Predict"}] = 0;
  }
  for (const auto& [endpoint, traffic] : series.counted.traffic) {
    if (endpoint) counts[{endpoint->protocol, endpoint->carrier, endpoint->method}] += traffic.*Outcome;
  }
  for (const auto& [key, count] : counts) {
    samples.with("api", key[0]).with("interface", key[1]).with("method", key[2]).add(count);
  }
}

void write_request_times(const Samples& samples, const Series& series, const Buckets& buckets) {
  for (const std::string_view carrier : {"REST", "gRPC"}) {
    Histogram times;
    for (const auto& [endpoint, traffic] : series.counted.traffic) {
      if (endpoint && endpoint->carrier == carrier) times += traffic.success_times;
    }
    samples.with("interface", carrier).add(times, buckets, microseconds);
  }
}

template <Histogram Measurements::* Stage>
void write_stage(const Samples& samples, const Series& series, const Buckets& buckets) {
  samples.add(series.counted.*Stage, buckets, microseconds);
}

void write_replicas(const Samples& samples, const Series& series, const Buckets& /*buckets*/) {
  samples.add(series.replicas);
}

void write_busy_replicas(const Samples& samples, const Series& series, const Buckets& /*buckets*/) {
  const std::int64_t running = static_cast<std::int64_t>(series.counted.in_flight()) - series.queued;
  samples.add(std::clamp<std::int64_t>(running, 0, series.replicas));
}

struct Family {
  ModelFamily family;
  bool is_default = true;
};

constexpr auto families = std::to_array<Family>({
    {{{"ovms_requests_success", "counter", "Inferences that succeeded."}, write_requests<&Traffic::succeeded>}},
    {{{"ovms_requests_fail", "counter", "Inferences that failed."}, write_requests<&Traffic::failed>}},
    {{{"ovms_request_time_us", "histogram", "The whole time of the requests that succeeded."}, write_request_times}},
    {{{"ovms_inference_time_us", "histogram", "The engine's runs."}, write_stage<&Measurements::running>}},
    {{{"ovms_wait_for_infer_req_time_us", "histogram", "The time that requests waited for their run."},
      write_stage<&Measurements::queueing>}},
    {{{"ovms_streams", "gauge", "How many runs the model can have at once."}, write_replicas}},
    {{{"ovms_current_requests", "gauge", "Requests that the model has been given and has not replied to."},
      [](const Samples& samples, const Series& series, const Buckets&) { samples.add(series.counted.in_flight()); }}},
    {{{"ovms_infer_req_queue_size", "gauge", "How many runs the model can have at once."}, write_replicas}, false},
    {{{"ovms_infer_req_active", "gauge", "Requests that are running."}, write_busy_replicas}, false},
});

}  // namespace

auto ovms_settings(std::span<const std::string> listed, std::vector<std::string>& notes) -> Settings {
  Settings settings{.peer = Peer::ovms};
  for (const auto& [family, is_default] : families) {
    const std::string_view name = family.heading.name;
    if (listed.empty() ? is_default : std::ranges::contains(listed, name)) settings.peer_families.emplace(name);
  }
  std::vector others{std::from_range, listed};
  std::erase_if(others, [&](const std::string& name) { return settings.peer_families.contains(name); });
  if (!others.empty()) {
    notes.push_back(std::format("of the metrics listed, these are not served: {}; the names are {}", quote_all(others),
                                quote_all(families, [](const Family& known) { return known.family.heading.name; })));
  }
  return settings;
}

auto ovms_bounds() -> std::span<const Duration> { return bounds; }

void write_ovms(std::string& text, const Settings& settings, std::span<const Series> all, const Buckets& buckets) {
  for (const auto& [family, is_default] : families) {
    if (settings.peer_families.contains(std::string{family.heading.name}))
      write_family(text, family, "name", all, buckets);
  }
}

}  // namespace portico::metrics
