#include "repository/ovms/model_keys.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <format>
#include <limits>

#include <absl/strings/ascii.h>

#include "base/text.h"
#include "repository/ovms/notation.h"
#include "repository/ovms/plugin_config.h"
#include "repository/yaml_keys.h"

namespace portico::ovms {
namespace {

using yaml::Key;
using yaml::store;
using yaml::Value;
using Kind = yaml::Node::Kind;

auto read_base_path(const Value& value, ModelSettings& model) -> Result<void> {
  return store(model.base_path, value.name("a path"));
}

/// Calls `read(value, port)` for a value of the only input, or for each of an object's.
auto read_ports(const Value& value, GraphEdits& edits, Result<void> (*read)(const Value&, PortEdits&)) -> Result<void> {
  if (!value.is(Kind::map)) return read(value, edits.ports[""]);
  for (const Value& entry : value.children()) PORTICO_TRY(read(entry, edits.ports[std::string{entry.key()}]));
  return {};
}

auto read_shape(const Value& value, PortEdits& port) -> Result<void> {
  port.auto_shape = is_auto(value);
  return port.auto_shape ? Result<void>{} : store(port.shape, shape_in(value));
}

auto read_layout(const Value& value, PortEdits& port) -> Result<void> { return store(port.layout, layout_in(value)); }

auto read_layouts(const Value& value, ModelSettings& model) -> Result<void> {
  if (value.is(Kind::scalar) && value.text().empty()) return {};
  return read_ports(value, model.spec.edits, read_layout);
}

/// Comes after `shape`, and before any other edit.
auto read_batch_size(const Value& value, ModelSettings& model) -> Result<void> {
  GraphEdits edits{.auto_batch_size = is_auto(value)};
  if (!edits.auto_batch_size) PORTICO_TRY(store(edits.batch_size, batch_size_in(value)));
  if (model.spec.edits.ports.empty()) {
    model.spec.edits = edits;
  } else if (edits != GraphEdits{}) {
    model.spec.notes.emplace_back("'batch_size' has no effect beside 'shape'");
  }
  return {};
}

auto only_input(ModelSettings& model) -> PortEdits& { return model.spec.edits.ports[""]; }

auto read_scale(const Value& value, ModelSettings& model) -> Result<void> {
  PORTICO_TRY(store(only_input(model).scale, numbers_in(value)));
  if (!std::ranges::contains(only_input(model).scale, 0)) return {};
  return value.problem("values are divided by it, so it cannot be 0");
}

auto read_nireq(const Value& value, ModelSettings& model) -> Result<void> {
  PORTICO_ASSIGN(const std::int64_t count, value.integer(0, 100'000));
  if (count > 0) model.spec.replicas = static_cast<unsigned>(count);
  return {};
}

auto read_device(const Value& value, ModelSettings& model) -> Result<void> {
  PORTICO_TRY(store(model.spec.device, value.name("a device such as CPU")));
  if (absl::AsciiStrToUpper(model.spec.device) == "CPU") model.spec.device = "cpu";
  return {};
}

auto read_versions(const Value& value, VersionPolicy& policy) -> Result<void> {
  if (!value.is(Kind::list) || value.size() == 0) return value.expected("a list of versions such as [1, 3]");
  for (const Value& item : value.children()) {
    PORTICO_TRY(store(policy.numbers.emplace_back(), item.integer(1, std::numeric_limits<std::int64_t>::max())));
  }
  return {};
}

auto read_count(const Value& value, VersionPolicy& policy) -> Result<void> {
  return store(policy.count, value.integer(1, std::numeric_limits<std::int32_t>::max()));
}

auto read_sole_key(const Value& value, const Key<VersionPolicy>& key, VersionPolicy& policy) -> Result<void> {
  if (!value.is(Kind::map) || value.size() == 0)
    return value.expected(std::format("an object with {}", quote(key.name)));
  return yaml::read_map(value, std::array{key}, policy);
}

constexpr auto policy_keys = std::to_array<Key<VersionPolicy>>({
    {"latest", [](auto& value, auto& policy) { return read_sole_key(value, {"num_versions", read_count}, policy); }},
    {"specific",
     [](auto& value, auto& policy) {
       policy.kind = VersionPolicy::Kind::listed;
       return read_sole_key(value, {"versions", read_versions}, policy);
     }},
    {"all",
     [](auto& value, auto& policy) -> Result<void> {
       policy.kind = VersionPolicy::Kind::all;
       if (!value.is(Kind::map) || value.size() > 0) return value.expected("{}");
       return {};
     }},
});

auto read_policy(const Value& value, ModelSettings& model) -> Result<void> {
  if (value.is(Kind::map) && value.size() == 1) return yaml::read_map(value, policy_keys, model.policy);
  return value.expected(R"(one of {"latest": {"num_versions": 1}}, {"specific": {"versions": [1]}} and {"all": {}})");
}

auto refuse_mediapipe(const Value& value, ModelSettings& /*model*/) -> Result<void> {
  return unsupported(value, no_mediapipe);
}

auto refuse_loader(const Value& value, ModelSettings& /*model*/) -> Result<void> {
  return unsupported(value, "custom loaders are not supported; put the model's plain files in 'base_path'");
}

auto refuse_state(const Value& value, ModelSettings& /*model*/) -> Result<void> {
  PORTICO_ASSIGN(const bool is_on, value.boolean());
  if (!is_on) return {};
  return unsupported(value, "stateful models are not supported; export the state as inputs and outputs");
}

auto note_no_effect(const Value& value, ModelSettings& model) -> Result<void> {
  if (value.boolean() != false) model.spec.notes.push_back(std::format("{} has no effect", quote(value.key())));
  return {};
}

constexpr auto model_keys = std::to_array<Key<ModelSettings>>({
    {"graph_path", refuse_mediapipe},
    {"subconfig", refuse_mediapipe},
    {"custom_loader_options", refuse_loader},
    {"stateful", refuse_state},
    {"low_latency_transformation", refuse_state},

    {"name", [](auto& value, auto& model) { return store(model.spec.name, name_in(value)); }},
    {"base_path", read_base_path},
    {"model_version_policy", read_policy},
    {"shape", [](auto& value, auto& model) { return read_ports(value, model.spec.edits, read_shape); }},
    {"batch_size", read_batch_size},
    {"layout", read_layouts},
    {"color_format", [](auto& value, auto& model) { return store(only_input(model).color, color_in(value)); }},
    {"precision", [](auto& value, auto& model) { return store(only_input(model).type, types_in(value)); }},
    {"mean", [](auto& value, auto& model) { return store(only_input(model).mean, numbers_in(value)); }},
    {"scale", read_scale},
    {"nireq", read_nireq},
    {"target_device", read_device},
    {"plugin_config", [](auto& value, auto& model) { return read_plugin_config(value, model.spec); }},

    {"allow_cache", note_no_effect},
    {"max_sequence_number", note_no_effect},
    {"idle_sequence_cleanup", note_no_effect},
});

}  // namespace

auto name_in(const Value& value) -> Result<std::string> {
  if (std::ranges::any_of(value.text(), absl::ascii_iscntrl))
    return value.expected("a name with no control characters");
  return value.name("a name");
}

auto read_model_settings(const Value& config) -> Result<ModelSettings> {
  ModelSettings model{.spec = {.engine = "openvino"}};
  PORTICO_TRY(yaml::read_map(config, model_keys, model));
  return model;
}

}  // namespace portico::ovms
