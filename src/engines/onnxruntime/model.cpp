#include "engines/onnxruntime/model.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include <absl/strings/cord.h>

#include "backend/class_names.h"
#include "base/text.h"
#include "engines/onnxruntime/element_types.h"

namespace portico::ort {
namespace {

auto labels_of(const onnx::Node& node) -> std::vector<std::string> {
  std::vector<std::string> labels;
  for (const auto& attribute : node.attributes()) {
    if (!attribute.name().starts_with("classlabels_")) continue;
    labels.append_range(attribute.texts());
    for (const std::int64_t label : attribute.integers()) labels.push_back(std::to_string(label));
  }
  return labels;
}

/// Without probabilities, an SVM scores pairs of classes.
auto scores_each_class(const onnx::Node& node) -> bool {
  if (node.domain() != "ai.onnx.ml" || node.outputs_size() != 2) return false;
  return node.kind() == "LinearClassifier" || node.kind() == "TreeEnsembleClassifier" ||
         (node.kind() == "SVMClassifier" && std::ranges::contains(node.attributes(), "prob_a", &onnx::Attribute::name));
}

auto keeps_columns(const onnx::Node& node) -> bool {
  return node.inputs_size() == 1 && node.outputs_size() == 1 &&
         (node.kind() == "Identity" || node.kind() == "Cast" || node.kind() == "Normalizer");
}

auto matrix_type(std::size_t columns) -> onnx::Type {
  onnx::Type type;
  auto& tensor = *type.mutable_tensor();
  tensor.set_element_type(element_type_of(DType::f32));
  tensor.mutable_shape()->add_dimensions();
  tensor.mutable_shape()->add_dimensions()->set_size(static_cast<std::int64_t>(columns));
  return type;
}

}  // namespace

auto parse_model(const SharedBytes& file, const std::filesystem::path& path) -> Result<onnx::Model> {
  if (!std::in_range<int>(file.view.size())) {
    return invalid("{} is over ONNX's limit of 2 GiB; export it with external weights", quote(path.native()));
  }
  onnx::Model model;
  if (!model.ParseFromString(absl::MakeCordFromExternal(as_text(file.view), [file] {})) || !model.has_graph()) {
    return invalid("{} is not an ONNX model, or is cut short; export or fetch it again", quote(path.native()));
  }
  return model;
}

auto unzip_outputs(onnx::Graph& graph) -> LabelsByOutput {
  LabelsByOutput labels;
  for (auto& node : *graph.mutable_nodes()) {
    if (node.kind() != "ZipMap" || node.domain() != "ai.onnx.ml" || node.outputs_size() != 1) continue;
    const std::string name{node.outputs(0)};
    const auto output = std::ranges::find(*graph.mutable_outputs(), name, &onnx::Declaration::name);
    if (output == graph.mutable_outputs()->end()) continue;

    labels[name] = labels_of(node);
    *output->mutable_type() = matrix_type(labels[name].size());
    for (auto& repeated : *graph.mutable_intermediates()) {
      if (repeated.name() == name) repeated = *output;
    }
    node.set_kind("Identity");
    node.clear_domain();
    node.clear_attributes();
  }
  return labels;
}

void label_outputs(const onnx::Model& model, std::span<TensorSpec> outputs) {
  std::map<std::string_view, const onnx::Node*> classifier_of;
  for (const auto& node : model.graph().nodes()) {
    if (scores_each_class(node)) classifier_of[node.outputs(1)] = &node;
    if (keeps_columns(node) && classifier_of.contains(node.inputs(0))) {
      classifier_of[node.outputs(0)] = classifier_of[node.inputs(0)];
    }
  }
  for (TensorSpec& output : outputs) {
    if (classifier_of.contains(output.name)) label_class_scores({&output, 1}, labels_of(*classifier_of[output.name]));
  }
  for (const auto& property : model.metadata()) {
    if (property.key() == "names") label_class_scores(outputs, parse_class_names(property.value()));
  }
}

}  // namespace portico::ort
