#include "repository/ovms/node_graph.h"

#include <algorithm>
#include <deque>
#include <format>
#include <memory>
#include <ranges>
#include <set>
#include <utility>

#include "base/text.h"

namespace portico::ovms {
namespace {

/// One output of a node, by the model's name for it.
using Output = std::pair<const Node*, std::string>;

/// The steps that run for each slice of one node's outputs. The pipeline itself is a group with no such node.
struct Group {
  Group* outer = nullptr;
  const Node* splitter = nullptr;
  PipelineSpec spec;
  std::vector<Feed> feeds;
  std::set<Output> crossing;  ///< What has been passed in or out.

  auto name() const -> std::string { return "slices of " + splitter->name; }
  auto is_within(const Group* other) const -> bool {
    return this == other || (outer != nullptr && outer->is_within(other));
  }
};

class Translation {
 public:
  explicit Translation(const NodeGraph& graph) : graph_{graph} {}

  auto translate() && -> Result<PipelineSpec> {
    for (const std::string& input : graph_.inputs) top().spec.inputs.push_back({input});
    for (const Node& node : graph_.nodes) PORTICO_TRY(place(node));
    for (const Connection& output : graph_.outputs) {
      PORTICO_ASSIGN(const Output source, source_of(output));
      Link link = link_to(source, top());
      top().spec.outputs.push_back({output.tensor, {std::move(link)}});
    }
    // Inner groups were made later.
    for (Group& group : groups_ | std::views::drop(1) | std::views::reverse) {
      if (group.spec.outputs.empty()) continue;
      const std::int64_t slices = *group.splitter->slices;
      group.outer->spec.steps.push_back(
          {.name = group.name(),
           .target = SharedPipeline{std::make_shared<const PipelineSpec>(std::move(group.spec))},
           .inputs = std::move(group.feeds),
           .item_form = ItemForm::slice,
           .item_count = slices > 0 ? std::optional{slices} : std::nullopt,
           .origin = group.splitter->origin});
    }
    return std::move(top().spec);
  }

 private:
  struct Place {
    Group* home = nullptr;     ///< Null while it is being worked out.
    Group* outputs = nullptr;  ///< Where its outputs arrive: its home, unless it splits them.
  };

  auto top() -> Group& { return groups_.front(); }

  auto source_of(const Connection& connection) const -> Result<Output> {
    const auto node = std::ranges::find(graph_.nodes, connection.node, &Node::name);
    if (node == graph_.nodes.end()) {
      return invalid("{} comes from the node {}, but the nodes are {}", quote(connection.tensor),
                     quote(connection.node), quote_all(graph_.nodes, &Node::name));
    }
    const auto output = node->outputs.find(connection.alias);
    if (output != node->outputs.end()) return Output{&*node, output->second};
    return invalid("{} comes from the data item {} of node {}, which has only {}", quote(connection.tensor),
                   quote(connection.alias), quote(node->name), quote_all(std::views::keys(node->outputs)));
  }

  static auto about(const Node& node, const Failure& failure) -> Failure {
    return Failure{failure.error().within(std::format("node {}", quote(node.name)))};
  }

  /// The innermost group that the node's inputs arrive in, or the one around it if the node gathers.
  auto home_of(const Node& node) -> Result<Group*> {
    Group* home = &top();
    for (const Connection& input : node.inputs) {
      const auto source = source_of(input);
      if (!source) return about(node, Failure{source.error()});
      PORTICO_ASSIGN(const Place from, place(*source->first));
      if (from.outputs->is_within(home)) home = from.outputs;
      if (!home->is_within(from.outputs)) {
        return about(node, invalid("it reads the slices of both {} and {}; gather one of them first",
                                   quote(home->splitter->name), quote(from.outputs->splitter->name)));
      }
    }
    if (node.gathers_from.empty()) return home;
    if (home->splitter && home->splitter->name == node.gathers_from) return home->outer;
    return about(node, invalid("'gather_from_node' is {}, but must be the nearest node before it that has "
                               "'demultiply_count'",
                               quote(node.gathers_from)));
  }

  auto place(const Node& node) -> Result<Place> {
    if (const auto [known, is_new] = places_.try_emplace(&node); !is_new) {
      if (known->second.home) return known->second;
      return about(node, invalid("it depends on its own outputs; the nodes form a cycle"));
    }
    PORTICO_ASSIGN(Group * home, home_of(node));
    if (node.name != request_node) {
      StepSpec step{.name = node.name, .target = node.model, .origin = node.origin};
      for (const Connection& input : node.inputs) {
        step.inputs.push_back({input.tensor, {link_to(*source_of(input), *home)}});
      }
      home->spec.steps.push_back(std::move(step));
    }
    return places_[&node] = {home, node.slices ? &groups_.emplace_back(home, &node) : home};
  }

  /// Passes the output into and out of groups until it reaches `reader`.
  auto link_to(const Output& source, Group& reader) -> Link {
    const auto& [node, tensor] = source;
    Group* home = places_.at(node).home;
    if (home == &reader) return {node->name == request_node ? "" : node->name, tensor};

    const std::string name = std::format("{}.{}", node->name, tensor);
    if (!home->is_within(&reader)) {
      if (reader.crossing.insert(source).second) {
        reader.spec.inputs.push_back({name});
        reader.feeds.push_back({name, {link_to(source, *reader.outer)}, reader.splitter == node});
      }
      return {"", name};
    }
    while (home->outer != &reader) home = home->outer;
    if (home->crossing.insert(source).second) home->spec.outputs.push_back({name, {link_to(source, *home)}});
    return {home->name(), name};
  }

  const NodeGraph& graph_;
  std::deque<Group> groups_{1};
  std::map<const Node*, Place> places_;
};

}  // namespace

auto to_pipeline(const NodeGraph& graph) -> Result<PipelineSpec> { return Translation{graph}.translate(); }

}  // namespace portico::ovms
