#include "repository/ovms/plugin_config.h"

#include <algorithm>
#include <format>
#include <optional>
#include <string>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include "base/text.h"

namespace portico::ovms {
namespace {

using yaml::Value;

constexpr const char* streams_key = "NUM_STREAMS";
constexpr const char* threads_key = "INFERENCE_NUM_THREADS";
constexpr const char* hint_key = "PERFORMANCE_HINT";
constexpr const char* precision_key = "INFERENCE_PRECISION_HINT";
constexpr const char* by_device_key = "DEVICE_PROPERTIES";
constexpr const char* mode_key = "EXECUTION_MODE_HINT";

auto is_cpu(const ModelSpec& spec) -> bool { return absl::EqualsIgnoreCase(spec.device, "cpu"); }

auto current_name(std::string_view key) -> std::string {
  if (key == "CPU_THROUGHPUT_STREAMS" || key == "GPU_THROUGHPUT_STREAMS") return streams_key;
  return std::string{key == "CPU_THREADS_NUM" ? threads_key : key};
}

/// As OpenVINO reads it: "YES", or "{GPU:{NUM_STREAMS:2}}".
auto property_text(const Value& value) -> Result<std::string> {
  if (value.text() == "true") return "YES";
  if (value.text() == "false") return "NO";
  if (!value.is(yaml::Node::Kind::map)) return value.name("text, a number, true or false");
  std::string members;
  for (const Value& member : value.children()) {
    PORTICO_ASSIGN(const std::string text, property_text(member));
    members += std::format("{}{}:{}", members.empty() ? "" : ",", member.key(), text);
  }
  return '{' + members + '}';
}

auto read_property(const Value& entry, ModelSpec& spec) -> Result<void> {
  if (entry.is(yaml::Node::Kind::scalar) && entry.text().empty()) return {};
  PORTICO_ASSIGN(std::string text, property_text(entry));
  const std::string key = current_name(entry.key());
  if (key == streams_key && text.ends_with("_THROUGHPUT_AUTO")) {
    spec.engine_properties.try_emplace(hint_key, "THROUGHPUT");
  } else if (key == "CACHE_DIR" || key == "CPU_BIND_THREAD" || key == "ENABLE_MMAP") {
    spec.notes.push_back(std::format("{} in 'plugin_config' has no effect", quote(key)));
  } else {
    spec.engine_properties[key] = std::move(text);
  }
  return {};
}

/// The CPU's own, among those given by device, outrank the rest.
auto take_cpu_properties(const Value& config, ModelSpec& spec) -> Result<void> {
  for (const Value& entry : config.children()) {
    if (entry.key() != by_device_key || !entry.is(yaml::Node::Kind::map)) continue;
    spec.engine_properties.erase(by_device_key);
    for (const Value& device : entry.children()) {
      if (device.key() != "CPU") continue;
      for (const Value& property : device.children()) PORTICO_TRY(read_property(property, spec));
    }
  }
  return {};
}

void take_precision(ModelSpec& spec) {
  const auto hint = spec.engine_properties.find(precision_key);
  if (hint == spec.engine_properties.end()) return;
  const std::string type = absl::AsciiStrToLower(hint->second);
  if (type == "bf16") {
    spec.precision = Precision::bf16;
    spec.engine_properties.erase(hint);
  } else if (type != "f32" && type != "fp32") {
    spec.notes.push_back(
        std::format("it computes as {} {} asks, although its status shows fp32", precision_key, quote(hint->second)));
  }
}

/// Nothing where it is left to OpenVINO. What is not a count stays, for OpenVINO to refuse.
auto take_count(ModelSpec& spec, const char* key) -> std::optional<unsigned> {
  const auto property = spec.engine_properties.find(key);
  if (property == spec.engine_properties.end()) return std::nullopt;
  const auto count = property->second == "AUTO" || property->second == "NUMA" ? 0 : parse_number<int>(property->second);
  if (count) spec.engine_properties.erase(property);
  return count > 0 ? std::optional<unsigned>{*count} : std::nullopt;
}

/// A stream is what a replica is here, and OVMS has one unless it is told otherwise.
void take_streams(ModelSpec& spec) {
  auto& properties = spec.engine_properties;
  const auto hint = properties.contains(hint_key) ? properties.at(hint_key) : "";
  const bool names_streams = properties.contains(streams_key);
  auto streams = take_count(spec, streams_key);
  const auto threads = take_count(spec, threads_key);
  if (!names_streams && (hint == "LATENCY" || (hint.empty() && threads))) streams = 1;
  if (!streams) streams = threads;

  if (streams) spec.replicas = std::min(*streams, spec.replicas.value_or(*streams));
  if (threads) spec.threads = std::max(*threads / *streams, 1U);
}

}  // namespace

auto read_plugin_config(const Value& value, ModelSpec& spec) -> Result<void> {
  if (!value.is(yaml::Node::Kind::map)) return value.expected(R"(an object such as {"NUM_STREAMS": "2"})");
  for (const Value& entry : value.children()) PORTICO_TRY(read_property(entry, spec));
  if (is_cpu(spec)) PORTICO_TRY(take_cpu_properties(value, spec));
  take_precision(spec);
  if (is_cpu(spec)) take_streams(spec);
  return {};
}

auto would_use_bf16(const ModelSpec& spec) -> bool {
  const auto& properties = spec.engine_properties;
  const bool is_chosen = spec.precision == Precision::bf16 || properties.contains(precision_key) ||
                         (properties.contains(mode_key) && properties.at(mode_key) == "ACCURACY");
  const bool may_be_cpu =
      absl::EqualsIgnoreCase(spec.device, "auto") || absl::StrContainsIgnoreCase(spec.device, "cpu");
  return !is_chosen && may_be_cpu && __builtin_cpu_supports("avx512bf16");
}

}  // namespace portico::ovms
