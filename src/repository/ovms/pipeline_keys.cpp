#include "repository/ovms/pipeline_keys.h"

#include <algorithm>
#include <array>
#include <format>
#include <initializer_list>
#include <limits>
#include <memory>
#include <utility>

#include "base/text.h"
#include "repository/ovms/node_graph.h"
#include "repository/ovms/notation.h"
#include "repository/yaml_keys.h"

namespace portico::ovms {
namespace {

using yaml::Key;
using yaml::store;
using yaml::Value;
using Kind = yaml::Node::Kind;

constexpr std::size_t max_nodes = 1000;

struct Pipeline {
  const std::filesystem::path& file;
  NodeGraph graph;

  auto request() -> Node& { return graph.nodes.front(); }
  auto origin_of(const Value& value) const { return std::format("{}, line {}", quote(file.native()), value.line()); }
};

/// Reads an object that must have the `required` keys.
template <class Keys, class Target>
auto read_object(const Value& object, const Keys& keys, std::initializer_list<std::string_view> required,
                 Target& target) -> Result<void> {
  if (!object.is(Kind::map)) return object.expected("an object with " + quote_all(required));
  PORTICO_TRY(yaml::read_map(object, keys, target));
  for (const std::string_view key : required) {
    if (!std::ranges::contains(object.children(), key, &Value::key)) return object.problem(quote(key) + " is missing");
  }
  return {};
}

auto items_of(const Value& list) -> Result<std::vector<Value>> {
  if (!list.is(Kind::list)) return list.expected("a list");
  return list.children();
}

auto slices_in(const Value& value) -> Result<std::int64_t> { return value.integer(-1, 10'000); }

constexpr auto connection_keys = std::to_array<Key<Connection>>({
    {"node_name", [](auto& value, auto& connection) { return store(connection.node, value.name("a node's name")); }},
    {"data_item", [](auto& value, auto& connection) { return store(connection.alias, value.name("an alias")); }},
});

auto read_connections(const Value& list, std::vector<Connection>& connections) -> Result<void> {
  PORTICO_ASSIGN(const auto items, items_of(list));
  for (const Value& item : items) {
    if (!item.is(Kind::map)) return item.expected(R"({"TENSOR": {"node_name": ..., "data_item": ...}})");
    for (const Value& entry : item.children()) {
      Connection& connection = connections.emplace_back(std::string{entry.key()});
      PORTICO_TRY(read_object(entry, connection_keys, {"node_name", "data_item"}, connection));
    }
  }
  return {};
}

struct Alias {
  std::string tensor;
  std::string alias;
};

constexpr auto alias_keys = std::to_array<Key<Alias>>({
    {"data_item", [](auto& value, auto& output) { return store(output.tensor, value.name("an output's name")); }},
    {"alias", [](auto& value, auto& output) { return store(output.alias, value.name("an alias")); }},
});

auto read_aliases(const Value& list, Node& node) -> Result<void> {
  PORTICO_ASSIGN(const auto items, items_of(list));
  for (const Value& item : items) {
    Alias output;
    PORTICO_TRY(read_object(item, alias_keys, {"data_item", "alias"}, output));
    node.outputs[output.alias] = output.tensor;  // As in OVMS, the last use of an alias counts.
  }
  return {};
}

auto refuse_library(const Value& value, Node& /*node*/) -> Result<void> {
  return unsupported(value, std::format("the custom node library {} is not supported; write the pipeline in "
                                        "portico.yaml, with a built-in step or a Python model in the node's place",
                                        quote(value.text())));
}

auto check_type(const Value& value, Node& /*node*/) -> Result<void> {
  if (value.text() == "DL model") return {};
  return value.expected("'DL model'");
}

auto read_version(const Value& value, Node& node) -> Result<void> {
  PORTICO_ASSIGN(const std::int64_t version, value.integer(0, std::numeric_limits<std::int64_t>::max()));
  if (version > 0) node.model.version = std::to_string(version);
  return {};
}

constexpr auto node_keys = std::to_array<Key<Node>>({
    {"library_name", refuse_library},
    {"params", [](auto& value, auto&) -> Result<void> { return value.problem("only a custom node has these"); }},
    {"type", check_type},
    {"name", [](auto& value, auto& node) { return store(node.name, value.name("a name")); }},
    {"model_name", [](auto& value, auto& node) { return store(node.model.name, value.name("a model's name")); }},
    {"version", read_version},
    {"inputs", [](auto& value, auto& node) { return read_connections(value, node.inputs); }},
    {"outputs", read_aliases},
    {"demultiply_count", [](auto& value, auto& node) { return store(node.slices, slices_in(value)); }},
    {"gather_from_node", [](auto& value, auto& node) { return store(node.gathers_from, value.name("a node's name")); }},
});

auto read_nodes(const Value& list, Pipeline& pipeline) -> Result<void> {
  PORTICO_ASSIGN(const auto items, items_of(list));
  if (items.size() > max_nodes) return list.expected(std::format("at most {} nodes", max_nodes));
  for (const Value& item : items) {
    Node node{.origin = pipeline.origin_of(item)};
    PORTICO_TRY(read_object(item, node_keys, {"name", "type", "model_name", "inputs", "outputs"}, node));
    if (std::ranges::contains(pipeline.graph.nodes, node.name, &Node::name)) {
      return item.problem(std::format("the name {} is taken", quote(node.name)));
    }
    pipeline.graph.nodes.push_back(std::move(node));
  }
  return {};
}

auto read_inputs(const Value& list, Pipeline& pipeline) -> Result<void> {
  PORTICO_ASSIGN(const auto items, items_of(list));
  for (const Value& item : items) {
    PORTICO_ASSIGN(const std::string name, item.name("an input's name"));
    if (pipeline.request().outputs.emplace(name, name).second) pipeline.graph.inputs.push_back(name);
  }
  return {};
}

constexpr auto pipeline_keys = std::to_array<Key<Pipeline>>({
    {"name", [](auto&, auto&) -> Result<void> { return {}; }},
    {"inputs", read_inputs},
    {"demultiply_count",
     [](auto& value, auto& pipeline) { return store(pipeline.request().slices, slices_in(value)); }},
    {"nodes", read_nodes},
    {"outputs", [](auto& value, auto& pipeline) { return read_connections(value, pipeline.graph.outputs); }},
});

}  // namespace

auto read_pipeline(const Value& item, const std::filesystem::path& file) -> Result<ModelSpec> {
  Pipeline pipeline{file};
  pipeline.request().origin = pipeline.origin_of(item);
  PORTICO_TRY(read_object(item, pipeline_keys, {"name", "inputs", "nodes", "outputs"}, pipeline));
  auto spec = to_pipeline(pipeline.graph);
  if (!spec) return item.problem(spec.error().message);
  return ModelSpec{.file = {file, Format::pipeline},
                   .pipelines = {{"", {std::make_shared<const PipelineSpec>(*std::move(spec))}}}};
}

}  // namespace portico::ovms
