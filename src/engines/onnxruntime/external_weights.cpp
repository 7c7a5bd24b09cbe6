#include "engines/onnxruntime/external_weights.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include <absl/strings/cord.h>

#include "backend/mapped_file.h"
#include "base/text.h"

namespace portico::ort {
namespace {

/// Lists every tensor under a part of a model.
struct TensorFinder {
  template <class Part>
  void visit(google::protobuf::RepeatedPtrField<Part>* parts) {
    for (Part& part : *parts) visit(&part);
  }

  void visit(onnx::Constant* tensor) { found.push_back(tensor); }
  void visit(onnx::Node* node) { visit(node->mutable_attributes()); }

  void visit(onnx::SparseConstant* tensor) {
    if (tensor->has_values()) visit(tensor->mutable_values());
    if (tensor->has_indices()) visit(tensor->mutable_indices());
  }

  void visit(onnx::Attribute* attribute) {
    if (attribute->has_tensor()) visit(attribute->mutable_tensor());
    if (attribute->has_sparse_tensor()) visit(attribute->mutable_sparse_tensor());
    if (attribute->has_graph()) visit(attribute->mutable_graph());
    visit(attribute->mutable_tensors());
    visit(attribute->mutable_sparse_tensors());
    visit(attribute->mutable_graphs());
  }

  void visit(onnx::Graph* graph) {
    visit(graph->mutable_initializers());
    visit(graph->mutable_sparse_initializers());
    visit(graph->mutable_nodes());
  }

  void visit(onnx::Function* function) {
    visit(function->mutable_nodes());
    visit(function->mutable_defaults());
  }

  std::vector<onnx::Constant*> found;
};

/// All but the main graph's dense initializers.
auto nested_tensors(onnx::Model& model) -> std::vector<onnx::Constant*> {
  TensorFinder finder;
  finder.visit(model.mutable_graph()->mutable_sparse_initializers());
  finder.visit(model.mutable_graph()->mutable_nodes());
  finder.visit(model.mutable_functions());
  return std::move(finder.found);
}

auto is_external(const onnx::Constant& tensor) -> bool { return tensor.location() == onnx::Constant::EXTERNAL; }

auto property_of(const onnx::Constant& tensor, std::string_view key) -> std::optional<std::string_view> {
  const auto property = std::ranges::find(tensor.external_data(), key, &onnx::Property::key);
  if (property == tensor.external_data().end()) return std::nullopt;
  return property->value();
}

auto file_of(const onnx::Constant& tensor, const std::filesystem::path& folder, ExternalWeights& weights)
    -> Result<SharedBytes> {
  const std::string name{property_of(tensor, "location").value_or("")};
  if (const auto known = weights.files.find(name); known != weights.files.end()) return known->second;

  const auto relative = std::filesystem::path{name}.lexically_normal();
  if (relative.empty() || relative.is_absolute() || *relative.begin() == "..") {
    return invalid("the weights {} are said to be in {}, which is not within the model's folder; export it again",
                   quote(tensor.name()), quote(name));
  }
  auto file = map_file(folder / relative);
  if (!file) return Failure{file.error().within("the model's external weights")};
  return weights.files[name] = *std::move(file);
}

/// What the shape and the element type call for.
auto size_of(const onnx::Constant& tensor) -> std::optional<std::size_t> {
  // By ONNX's number for the type. Strings have no fixed size.
  constexpr std::array bits_of_type{0,  32,  8,  8, 16, 16, 32, 64, 0, 8, 16, 64, 32, 64,
                                    64, 128, 16, 8, 8,  8,  8,  4,  4, 4, 8,  2,  2};
  const auto type = static_cast<std::size_t>(tensor.element_type());
  if (type >= bits_of_type.size() || bits_of_type[type] == 0) return std::nullopt;
  std::size_t bits = bits_of_type[type];
  for (const std::int64_t size : tensor.shape()) {
    if (size < 0 || __builtin_mul_overflow(bits, size, &bits)) return std::nullopt;
  }
  return bits / 8 + (bits % 8 == 0 ? 0 : 1);
}

auto bytes_of(const onnx::Constant& tensor, const std::filesystem::path& folder, ExternalWeights& weights)
    -> Result<SharedBytes> {
  PORTICO_ASSIGN(const SharedBytes file, file_of(tensor, folder, weights));
  const auto offset = parse_number<std::size_t>(property_of(tensor, "offset").value_or("0"));
  const auto stated_length = property_of(tensor, "length");
  const auto length = stated_length ? parse_number<std::size_t>(*stated_length) : size_of(tensor);
  if (!offset || !length) {
    return invalid("the weights {} have no valid offset or length; export it again", quote(tensor.name()));
  }
  if (*offset > file.view.size() || *length > file.view.size() - *offset) {
    return invalid("{} ends before the weights {} do; copy the whole file", quote(*property_of(tensor, "location")),
                   quote(tensor.name()));
  }
  return file.share(file.view.subspan(*offset, *length));
}

}  // namespace

void ExternalWeights::lend_to(Ort::SessionOptions& options) const {
  if (files.empty()) return;
  std::vector<std::string> names;
  std::vector<char*> contents;
  std::vector<std::size_t> sizes;
  for (const auto& [name, file] : files) {
    names.push_back(name);
    contents.push_back(const_cast<char*>(as_text(file.view).data()));  // They are only read.
    sizes.push_back(file.view.size());
  }
  options.AddExternalInitializersFromFilesInMemory(names, contents, sizes);
}

auto read_external_weights(onnx::Model& model, const std::filesystem::path& folder) -> Result<ExternalWeights> {
  ExternalWeights weights;
  for (const onnx::Constant& tensor : model.graph().initializers()) {
    if (is_external(tensor)) PORTICO_TRY(bytes_of(tensor, folder, weights));
  }
  for (onnx::Constant* tensor : nested_tensors(model)) {
    if (!is_external(*tensor)) continue;
    PORTICO_ASSIGN(const SharedBytes bytes, bytes_of(*tensor, folder, weights));
    tensor->set_raw(absl::MakeCordFromExternal(as_text(bytes.view), [bytes] {}));
    tensor->clear_location();
    tensor->clear_external_data();
    weights.edited_model = true;
  }
  return weights;
}

}  // namespace portico::ort
