#include "metrics/own_names.h"

#include <array>
#include <chrono>
#include <utility>

#include "base/version.h"
#include "metrics/exposition.h"
#include "metrics/host.h"

namespace portico::metrics {
namespace {

using namespace std::chrono_literals;

constexpr auto bounds = std::to_array<Duration>({1us, 2us, 5us, 10us, 20us, 50us, 100us, 200us, 500us,  //
                                                 1ms, 2ms, 5ms, 10ms, 20ms, 50ms, 100ms, 200ms, 500ms,  //
                                                 1s,  2s,  5s,  10s,  20s,  50s,  100s});
constexpr Scale seconds{1s, bounds};

constexpr auto causes = std::to_array<std::pair<Errc, std::string_view>>({
    {Errc::invalid_argument, "invalid_argument"},
    {Errc::not_found, "not_found"},
    {Errc::unauthenticated, "unauthenticated"},
    {Errc::permission_denied, "permission_denied"},
    {Errc::too_large, "too_large"},
    {Errc::unsupported, "unsupported"},
    {Errc::unavailable, "unavailable"},
    {Errc::deadline_exceeded, "deadline_exceeded"},
    {Errc::cancelled, "cancelled"},
    {Errc::internal, "internal"},
});

void write_requests(const Samples& samples, const Series& series, const Buckets& /*buckets*/) {
  samples.with("outcome", "success").add(series.counted.statistics.succeeded.count);
  samples.with("outcome", "failure").add(series.counted.statistics.failed.count);
}

/// Zeros too: a rate misses the increase by which a series first appears.
void write_errors(const Samples& samples, const Series& series, const Buckets& /*buckets*/) {
  std::map<Errc, std::uint64_t> counts = series.counted.failures;
  for (const auto& [cause, name] : causes) samples.with("cause", name).add(counts[cause]);
}

void write_whole_times(const Samples& samples, const Series& series, const Buckets& buckets) {
  const Traffic all = series.counted.all_traffic();
  samples.with("outcome", "success").add(all.success_times, buckets, seconds);
  samples.with("outcome", "failure").add(all.failure_times, buckets, seconds);
}

template <Histogram Measurements::* Stage>
void write_stage(const Samples& samples, const Series& series, const Buckets& buckets) {
  samples.add(series.counted.*Stage, buckets, seconds);
}

void write_batch_sizes(const Samples& samples, const Series& series, const Buckets& /*buckets*/) {
  const auto& runs = series.counted.statistics.runs;
  auto next = runs.begin();
  std::uint64_t count = 0;
  for (std::int64_t bound = 1; bound <= Statistics::most_exact_rows; bound *= 2) {
    for (; next != runs.end() && next->first <= bound; ++next) count += next->second.count;
    samples.add_bucket(static_cast<double>(bound), count);
  }
  samples.add_totals(static_cast<double>(series.counted.rows_run), series.counted.statistics.all_runs().count);
}

constexpr auto families = std::to_array<ModelFamily>({
    {{"portico_requests_total", "counter", "Requests that a model answered or refused."}, write_requests},
    {{"portico_request_errors_total", "counter", "Requests that failed, by cause."}, write_errors},
    {{"portico_rows_total", "counter", "The rows of the requests that succeeded."},
     [](const Samples& samples, const Series& series, const Buckets&) { samples.add(series.counted.statistics.rows); }},
    {{"portico_request_duration_seconds", "histogram", "From a request's last byte until its reply is encoded."},
     write_whole_times},
    {{"portico_decode_duration_seconds", "histogram", "Reading a request's wire form."},
     write_stage<&Measurements::decoding>},
    {{"portico_prepare_duration_seconds", "histogram", "Turning a request's pictures and text into tensors."},
     write_stage<&Measurements::preparing>},
    {{"portico_queue_duration_seconds", "histogram", "The time that requests waited for their run."},
     write_stage<&Measurements::queueing>},
    {{"portico_run_duration_seconds", "histogram", "The engine's runs. Requests that share a batch share a run."},
     write_stage<&Measurements::running>},
    {{"portico_encode_duration_seconds", "histogram", "From the end of a request's run until its reply is encoded."},
     write_stage<&Measurements::encoding>},
    {{"portico_batch_rows", "histogram", "The rows in each of the engine's runs."}, write_batch_sizes},
    {{"portico_queue_depth", "gauge", "Requests that are waiting in the model's queues."},
     [](const Samples& samples, const Series& series, const Buckets&) { samples.add(series.queue_depth()); }},
    {{"portico_requests_in_flight", "gauge", "Requests that the model has been given and has not replied to."},
     [](const Samples& samples, const Series& series, const Buckets&) { samples.add(series.counted.in_flight()); }},
    {{"portico_model_load_duration_seconds", "gauge", "How long the version last took to load and warm up."},
     [](const Samples& samples, const Series& series, const Buckets&) { samples.add(in_seconds(series.load_time)); }},
});

void write_by_code(const Samples& samples, const std::map<int, std::uint64_t>& counts) {
  for (const auto& [code, count] : counts) samples.with("code", std::to_string(code)).add(count);
}

void write_process(std::string& text) {
  const ProcessUse use = read_process_use();
  begin_family(text, {"process_cpu_seconds_total", "counter", "User and system CPU time."}).add(in_seconds(use.cpu));
  begin_family(text, {"process_resident_memory_bytes", "gauge", "Resident memory."}).add(use.resident_bytes);
  begin_family(text, {"process_open_fds", "gauge", "Open file descriptors."}).add(use.open_files);
  begin_family(text, {"process_max_fds", "gauge", "The limit on open file descriptors."}).add(use.most_files);
  begin_family(text, {"process_start_time_seconds", "gauge", "When the process started, in Unix time."})
      .add(in_seconds(use.started.time_since_epoch()));
}

}  // namespace

auto own_bounds() -> std::span<const Duration> { return bounds; }

void write_models(std::string& text, std::span<const Series> all, const Buckets& buckets) {
  for (const ModelFamily& family : families) write_family(text, family, "model", all, buckets);
}

void write_states(std::string& text, const ModelStatuses& models) {
  const Samples states = begin_family(text, {"portico_model_state", "gauge", "1 for the state that a version is in."});
  for (const auto& [name, model] : models) {
    for (const auto& [number, version] : model.versions) {
      states.with("model", name).with("version", std::to_string(number)).with("state", name_of(version.state)).add(1);
    }
  }
  const Samples problems =
      begin_family(text, {"portico_model_has_problem", "gauge", "1 if any of the model's files cannot be served."});
  for (const auto& [name, model] : models) problems.with("model", name).add(model.problem() ? 1 : 0);
}

void write_server(std::string& text, const ServerFacts& server) {
  begin_family(text, {"portico_build_info", "gauge", "Always 1."}).with("version", program_version()).add(1);
  begin_family(text, {"portico_ready", "gauge", "1 if the server is ready."}).add(server.is_ready ? 1 : 0);
  begin_family(text, {"portico_open_connections", "gauge", "Clients' connections."}).add(server.open_connections);
  begin_family(text, {"portico_buffered_bytes", "gauge", "Held for requests and replies."}).add(server.buffered_bytes);
  begin_family(text, {"portico_buffered_limit_bytes", "gauge", "The most that may be held for requests and replies."})
      .add(server.most_buffered_bytes);
  write_by_code(begin_family(text, {"portico_http_errors_total", "counter", "HTTP replies with a status from 400 up."}),
                server.http_errors);
  write_by_code(begin_family(text, {"portico_grpc_errors_total", "counter", "gRPC calls that did not end in OK."}),
                server.grpc_errors);
  write_process(text);
}

}  // namespace portico::metrics
