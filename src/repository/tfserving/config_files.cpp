#include "repository/tfserving/config_files.h"

#include <chrono>
#include <cstdint>
#include <format>

#include <absl/strings/str_join.h>

#include "base/text.h"
#include "repository/text_file.h"
#include "repository/text_proto.h"
#include "schemas/monitoring.pb.h"
#include "schemas/tensorflow_serving.pb.h"

namespace portico::tfserving {
namespace {

namespace fs = std::filesystem;
using tensorflow::serving::BatchingParameters;

auto idle_parameters(const BatchingParameters& given) -> std::vector<std::string_view> {
  std::vector<std::string_view> idle;
  if (given.has_max_enqueued_batches()) idle.emplace_back("max_enqueued_batches");
  if (given.has_num_batch_threads()) idle.emplace_back("num_batch_threads");
  if (given.has_thread_pool_name()) idle.emplace_back("thread_pool_name");
  if (!given.allowed_batch_sizes().empty()) idle.emplace_back("allowed_batch_sizes");
  if (given.pad_variable_length_inputs()) idle.emplace_back("pad_variable_length_inputs");
  return idle;
}

}  // namespace

auto read_config_text(const fs::path& file) -> Result<std::string> { return read_text_file(file, 4UZ << 20); }

auto read_batching_parameters(const fs::path& file) -> Result<Batching> {
  constexpr std::int64_t longest_delay = 60'000'000;
  BatchingParameters given;
  PORTICO_ASSIGN(const std::string text, read_config_text(file));
  PORTICO_TRY(parse_text_proto(file, text, "max_batch_size { value: 32 }", given));

  Batching batching;
  const bool is_split = given.enable_large_batch_splitting().value() && given.has_max_execution_batch_size();
  if (is_split || given.has_max_batch_size()) {
    const std::int64_t rows = (is_split ? given.max_execution_batch_size() : given.max_batch_size()).value();
    if (rows < 1) return invalid("{}: the batch size is {}, expected at least 1", quote(file.native()), rows);
    batching.spec.max_rows = rows;
  }
  const std::int64_t delay = given.batch_timeout_micros().value();
  if (delay < 0 || delay > longest_delay) {
    return invalid("{}: batch_timeout_micros is {}, expected 0 to {}", quote(file.native()), delay, longest_delay);
  }
  batching.spec.max_delay = std::chrono::microseconds{delay};
  if (const auto idle = idle_parameters(given); !idle.empty()) {
    batching.notes.push_back(
        std::format("these settings of {} have no effect here: {}", quote(file.native()), absl::StrJoin(idle, ", ")));
  }
  return batching;
}

auto read_monitoring(const fs::path& file) -> Result<Monitoring> {
  tensorflow::serving::MonitoringConfig given;
  PORTICO_ASSIGN(const std::string text, read_config_text(file));
  PORTICO_TRY(parse_text_proto(file, text, "prometheus_config { enable: true }", given));
  const std::string& path = given.prometheus_config().path();
  if (!path.empty() && !path.starts_with('/')) {
    return invalid("{}: the path is {}, expected one that starts with /", quote(file.native()), quote(path));
  }
  return Monitoring{given.prometheus_config().enable(), path.empty() ? "/monitoring/prometheus/metrics" : path};
}

}  // namespace portico::tfserving
