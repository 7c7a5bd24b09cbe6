#include "engines/openvino/saved_model.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "base/text.h"
#include "schemas/saved_model.pb.h"

namespace portico::vino {
namespace {

using saved_model::Attribute;
using saved_model::Function;
using saved_model::MetaGraph;
using saved_model::Node;

/// The one that OpenVINO reads, or null.
auto served_graph(saved_model::File& file) -> MetaGraph* {
  MetaGraph* untagged = nullptr;
  for (MetaGraph& graph : *file.mutable_meta_graphs()) {
    const auto& tags = graph.info().tags();
    if (file.meta_graphs_size() == 1 || (tags.size() == 1 && tags[0] == "serve")) return &graph;
    if (tags.empty() && !untagged) untagged = &graph;
  }
  return untagged;
}

template <class Map, class Same>
auto same_entries(const Map& first, const Map& second, Same same) -> bool {
  return first.size() == second.size() && std::ranges::all_of(first, [&](const auto& entry) {
           const auto other = second.find(entry.first);
           return other != second.end() && same(entry.first, entry.second, other->second);
         });
}

/// Tells whether two signatures compute the same. Doubt counts as "no".
///
/// TensorFlow 2 gives each signature its own placeholders, a call node and a wrapper function, even if they all wrap
/// one function, as Keras's "serve" and "serving_default" do.
class Comparison {
 public:
  explicit Comparison(const MetaGraph& meta) {
    if (!graph_.ParseFromString(meta.graph())) graph_.Clear();
    for (const Node& node : graph_.nodes()) nodes_.emplace(node.name(), &node);
    for (const Function& function : graph_.library().functions()) functions_.emplace(function.head().name(), &function);
  }

  auto same_signature(const saved_model::Signature& first, const saved_model::Signature& second) -> bool {
    renamed_.clear();
    const auto pair_inputs = [this](const auto&, saved_model::Port one, saved_model::Port other) {
      const bool is_new = renamed_.emplace(canonical(one.tensor()), canonical(other.tensor())).second;
      one.clear_tensor();
      other.clear_tensor();
      return is_new && one.SerializeAsString() == other.SerializeAsString();  // Their types and shapes.
    };
    const auto same_output = [this](const auto&, const saved_model::Port& one, const saved_model::Port& other) {
      return same_result(canonical(one.tensor()), canonical(other.tensor()));
    };
    return same_entries(first.inputs(), second.inputs(), pair_inputs) &&
           same_entries(first.outputs(), second.outputs(), same_output);
  }

 private:
  static constexpr int deepest_wrapping = 3;

  static auto canonical(const std::string& tensor) -> std::string {
    return tensor.contains(':') ? tensor : tensor + ":0";
  }

  auto node_of(std::string_view tensor) const -> const Node* {
    const auto found = nodes_.find(tensor.substr(0, tensor.find(':')));
    return found == nodes_.end() ? nullptr : found->second;
  }

  auto same_result(const std::string& first, const std::string& second) const -> bool {
    const auto is_kept = [](const auto& names) { return names.first == names.second; };
    if (first == second && std::ranges::all_of(renamed_, is_kept)) return true;
    const Node* one = node_of(first);
    const Node* other = node_of(second);
    if (!one || !other || !one->op().ends_with("PartitionedCall")) return false;
    const auto same_argument = [this](const std::string& left, const std::string& right) {
      if (const auto fed = renamed_.find(canonical(left)); fed != renamed_.end())
        return fed->second == canonical(right);
      const Node* source = node_of(left);
      return left == right && source != nullptr && source->inputs().empty();  // A variable, a table or a constant.
    };
    return first.substr(first.find(':')) == second.substr(second.find(':')) && same_operation(*one, *other, 0) &&
           std::ranges::equal(one->inputs(), other->inputs(), same_argument);
  }

  auto same_operation(const Node& first, const Node& second, int depth) const -> bool {
    const auto same = [&](const std::string& key, const Attribute& one, const Attribute& other) {
      if (key.starts_with('_')) return true;  // A hint.
      if (!one.has_callee()) return one.SerializeAsString() == other.SerializeAsString();
      return same_function(one.callee().name(), other.callee().name(), depth + 1);
    };
    return first.op() == second.op() && same_entries(first.attributes(), second.attributes(), same);
  }

  auto same_function(const std::string& first, const std::string& second, int depth) const -> bool {
    if (first == second) return true;
    if (depth > deepest_wrapping || !functions_.contains(first) || !functions_.contains(second)) return false;
    const Function& one = *functions_.at(first);
    const Function& other = *functions_.at(second);
    const auto name = [](const Function::Argument& argument) -> const std::string& { return argument.name(); };
    const auto same_node = [&](const Node& left, const Node& right) {
      return left.name() == right.name() && std::ranges::equal(left.inputs(), right.inputs()) &&
             same_operation(left, right, depth);
    };
    const auto same_text = [](const auto&, const std::string& left, const std::string& right) { return left == right; };
    return std::ranges::equal(one.head().inputs(), other.head().inputs(), {}, name, name) &&
           std::ranges::equal(one.head().outputs(), other.head().outputs(), {}, name, name) &&
           same_entries(one.results(), other.results(), same_text) &&
           std::ranges::equal(one.nodes(), other.nodes(), same_node);
  }

  saved_model::Graph graph_;
  std::unordered_map<std::string_view, const Node*> nodes_;
  std::unordered_map<std::string_view, const Function*> functions_;
  std::map<std::string, std::string> renamed_;  // From the first signature's input tensors to the second's.
};

}  // namespace

auto list_other_signatures(Bytes file) -> OtherSignatures {
  saved_model::File model;
  const MetaGraph* graph = model.ParseFromString(as_text(file)) ? served_graph(model) : nullptr;
  if (!graph) return {};
  const auto& signatures = graph->signatures();

  OtherSignatures others;
  for (const auto& [name, signature] : signatures) {
    if (!name.empty() && name != default_signature_key && !name.starts_with("__saved_model_")) others.try_emplace(name);
  }
  const bool has_default = signatures.contains(default_signature_key);
  if (others.size() == 1 && !has_default) others.begin()->second = "";
  if (others.size() + static_cast<std::size_t>(has_default) <= 1) return others;

  Comparison comparison{*graph};
  std::vector<std::string> originals;
  if (has_default) originals.emplace_back(default_signature_key);
  for (auto& [name, original] : others) {
    const auto& signature = signatures.at(name);
    const auto same = std::ranges::find_if(originals, [&](const std::string& earlier) {
      return comparison.same_signature(signatures.at(earlier), signature);
    });
    if (same == originals.end()) {
      originals.push_back(name);
    } else {
      original = *same == default_signature_key ? "" : *same;
    }
  }
  return others;
}

auto with_only_signature(Bytes file, const std::string& name) -> Result<NarrowedModel> {
  saved_model::File model;
  MetaGraph* graph = model.ParseFromString(as_text(file)) ? served_graph(model) : nullptr;
  if (!graph || !graph->signatures().contains(name)) return invalid("the file has no signature {}", quote(name));

  const saved_model::Signature chosen = graph->signatures().at(name);
  graph->clear_signatures();
  (*graph->mutable_signatures())[default_signature_key] = chosen;
  NarrowedModel narrowed{model.SerializeAsString()};
  for (const auto& output : chosen.outputs()) narrowed.outputs.push_back(output.first);
  return narrowed;
}

}  // namespace portico::vino
