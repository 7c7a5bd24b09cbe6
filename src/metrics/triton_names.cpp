#include "metrics/triton_names.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <map>

#include "metrics/exposition.h"
#include "metrics/host.h"

namespace portico::metrics {
namespace {

auto reason_for(Errc cause) -> std::string_view {
  if (cause == Errc::unavailable || cause == Errc::deadline_exceeded) return "REJECTED";
  if (cause == Errc::cancelled) return "CANCELED";
  return cause == Errc::internal ? "BACKEND" : "OTHER";
}

void write_failures(const Samples& samples, const Series& series, const Buckets& /*buckets*/) {
  std::map<std::string_view, std::uint64_t> counts{{"REJECTED", 0}, {"CANCELED", 0}, {"BACKEND", 0}, {"OTHER", 0}};
  for (const auto& [cause, count] : series.counted.failures) counts[reason_for(cause)] += count;
  for (const auto& [reason, count] : counts) samples.with("reason", reason).add(count);
}

/// For a family with one number for each version, which `Read` gives.
template <auto Read>
void write_number(const Samples& samples, const Series& series, const Buckets& /*buckets*/) {
  samples.add(Read(series));
}

template <auto Read>
void write_microseconds(const Samples& samples, const Series& series, const Buckets& /*buckets*/) {
  samples.add(std::chrono::floor<std::chrono::microseconds>(Read(series.counted)).count());
}

constexpr auto counts = std::to_array<ModelFamily>({
    {{"nv_inference_request_success", "counter", "Requests that succeeded."},
     write_number<[](const Series& series) { return series.counted.statistics.succeeded.count; }>},
    {{"nv_inference_request_failure", "counter", "Requests that failed."}, write_failures},
    {{"nv_inference_count", "counter", "The rows of the requests that succeeded."},
     write_number<[](const Series& series) { return series.counted.statistics.rows; }>},
    {{"nv_inference_exec_count", "counter", "The engine's runs."},
     write_number<[](const Series& series) { return series.counted.statistics.all_runs().count; }>},
    {{"nv_inference_pending_request_count", "gauge", "Requests that are waiting in the model's queues."},
     write_number<[](const Series& series) { return series.queue_depth(); }>},
    {{"nv_model_load_duration_secs", "gauge", "How long the version last took to load and warm up."},
     write_number<[](const Series& series) { return in_seconds(series.load_time); }>},
});

// As in the statistics call, the first is the sum of the others, and wire forms are left out.
constexpr auto latencies = std::to_array<ModelFamily>({
    {{"nv_inference_request_duration_us", "counter", "The time from decoding a request to its answer."},
     write_microseconds<[](const Measurements& counted) { return counted.statistics.succeeded.total; }>},
    {{"nv_inference_queue_duration_us", "counter", "The time that requests waited for their run."},
     write_microseconds<[](const Measurements& counted) { return counted.statistics.queued.total; }>},
    {{"nv_inference_compute_input_duration_us", "counter", "The time to turn pictures and text into tensors."},
     write_microseconds<[](const Measurements& counted) { return counted.preparing.total(); }>},
    {{"nv_inference_compute_infer_duration_us", "counter", "The time of runs, once for each request in them."},
     write_microseconds<[](const Measurements& counted) { return counted.statistics.computed.total; }>},
    {{"nv_inference_compute_output_duration_us", "counter", "Always 0: a run includes its outputs."},
     write_microseconds<[](const Measurements&) { return Duration{}; }>},
});

constexpr Heading busy_share{"nv_cpu_utilization", "gauge", "The busy share of the machine's cores, from 0 to 1."};
constexpr Heading memory{"nv_cpu_memory_total_bytes", "gauge", "The machine's memory."};
constexpr Heading used_memory{"nv_cpu_memory_used_bytes", "gauge", "The machine's memory that is not available."};

auto serves(const Settings& settings, const Heading& heading) -> bool {
  return settings.peer_families.contains(std::string{heading.name});
}

}  // namespace

auto triton_settings(TritonChoices choices) -> Settings {
  Settings settings{.peer = Peer::triton};
  for (const ModelFamily& family : counts) settings.peer_families.emplace(family.heading.name);
  for (const ModelFamily& family : latencies) {
    if (choices.latencies) settings.peer_families.emplace(family.heading.name);
  }
  for (const Heading& heading : {busy_share, memory, used_memory}) {
    if (choices.machine) settings.peer_families.emplace(heading.name);
  }
  return settings;
}

void write_triton(std::string& text, const Settings& settings, std::span<const Series> all, const Buckets& buckets) {
  const auto write_if_served = [&](const ModelFamily& family) {
    if (serves(settings, family.heading)) write_family(text, family, "model", all, buckets);
  };
  std::ranges::for_each(counts, write_if_served);
  std::ranges::for_each(latencies, write_if_served);
}

void write_triton(std::string& text, const Settings& settings, const MachineUse& machine) {
  if (serves(settings, busy_share)) begin_family(text, busy_share).add(machine.busy_share);
  if (serves(settings, memory)) begin_family(text, memory).add(machine.memory_bytes);
  if (serves(settings, used_memory)) begin_family(text, used_memory).add(machine.used_memory_bytes);
}

}  // namespace portico::metrics
