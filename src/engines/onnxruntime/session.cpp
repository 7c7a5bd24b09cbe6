#include "engines/onnxruntime/session.h"

#include <algorithm>
#include <cstdint>
#include <ranges>
#include <string>
#include <utility>

#include <core/session/onnxruntime_session_options_config_keys.h>

#include "backend/mapped_file.h"
#include "base/log.h"
#include "base/text.h"
#include "engines/onnxruntime/cuda.h"
#include "engines/onnxruntime/division_guard.h"
#include "engines/onnxruntime/edits.h"
#include "engines/onnxruntime/element_types.h"
#include "engines/onnxruntime/external_weights.h"
#include "engines/onnxruntime/facts.h"
#include "engines/onnxruntime/model.h"

namespace portico::ort {
namespace {

auto has_short_rows(const onnx::Declaration& input) -> bool {
  constexpr double longest = 4096;
  const onnx::Type::Tensor& tensor = input.type().tensor();
  double elements = 1;
  for (const auto& dimension : tensor.shape().dimensions() | std::views::drop(1)) {
    if (dimension.size() <= 0) return false;
    elements *= static_cast<double>(dimension.size());
  }
  return tensor.has_shape() && elements <= longest;
}

/// For such a model, planning a run's memory and taking it from the arena cost more than the allocations they spare.
auto is_tiny(const onnx::Model& model, std::size_t weight_bytes) -> bool {
  return weight_bytes <= 64UZ << 10 && std::ranges::all_of(model.graph().inputs(), has_short_rows);
}

auto session_options(const LoadOptions& wanted, bool for_tiny_model) -> Result<Ort::SessionOptions> {
  Ort::SessionOptions options;
  options.SetLogSeverityLevel(ORT_LOGGING_LEVEL_FATAL);
  options.SetIntraOpNumThreads(static_cast<int>(std::max(wanted.threads, 1U))).SetInterOpNumThreads(1);
  // Waking a thread for each operator is slow, but one that spins takes a core from any other request.
  options.AddConfigEntry(kOrtSessionOptionsConfigAllowIntraOpSpinning, wanted.has_cores_to_itself ? "1" : "0");
  if (wanted.has_cores_to_itself) options.AddConfigEntry(kOrtSessionOptionsConfigForceSpinningStop, "1");
  // The arena never shrinks, so it would keep the originals of weights that kernels have repacked.
  options.AddConfigEntry(kOrtSessionOptionsUseDeviceAllocatorForInitializers, "1");
  if (wanted.device != "cpu") {
    PORTICO_TRY(use_cuda(wanted.device, options));
  } else if (for_tiny_model) {
    options.DisableMemPattern().DisableCpuMemArena();
  }
  return options;
}

auto open_edited(const Ort::Env& environment, const onnx::Model& model, const Ort::SessionOptions& options)
    -> Result<Ort::Session> {
  if (!std::in_range<int>(model.ByteSizeLong())) {
    return invalid("the weights within its nodes and subgraphs are over 2 GiB; export them as initializers");
  }
  const std::string bytes = model.SerializeAsString();
  return Ort::Session{environment, bytes.data(), bytes.size(), options};
}

auto spec_of(std::string name, Ort::ConstTypeInfo type) -> Result<TensorSpec> {
  if (type.GetONNXType() != ONNX_TYPE_TENSOR) {
    return fail(Errc::unsupported, "{} is a sequence, map or sparse tensor; requests and replies hold dense tensors",
                quote(name));
  }
  const auto tensor = type.GetTensorTypeAndShapeInfo();
  const auto dtype = dtype_of(tensor.GetElementType());
  if (!dtype) {
    return fail(Errc::unsupported, "{} has ONNX element type {}, which requests and replies cannot hold", quote(name),
                static_cast<int>(tensor.GetElementType()));
  }
  TensorSpec spec{.name = std::move(name), .type = *dtype};
  if (tensor.HasShape()) {
    spec.shape.emplace();
    for (const std::int64_t size : tensor.GetShape()) spec.shape->push_back(std::max(size, any_size));
  }
  return spec;
}

/// Marks the spec as optional if the type is.
auto declared_spec(std::string name, const Ort::TypeInfo& type) -> Result<TensorSpec> {
  if (type.GetONNXType() != ONNX_TYPE_OPTIONAL) return spec_of(std::move(name), type.GetConst());
  const Ort::TypeInfo element = type.GetOptionalTypeInfo().GetOptionalElementType();
  PORTICO_ASSIGN(auto spec, spec_of(std::move(name), element.GetConst()));
  spec.optional = true;
  return spec;
}

auto inputs_of(const Ort::Session& session) -> Result<std::vector<TensorSpec>> {
  std::vector<TensorSpec> inputs;
  for (std::size_t index = 0; auto& name : session.GetInputNames()) {
    auto spec = declared_spec(std::move(name), session.GetInputTypeInfo(index++));
    if (!spec) return fail(Errc::unsupported, "input {}. Export the model with tensor inputs", spec.error().message);
    inputs.push_back(*std::move(spec));
  }
  for (std::size_t index = 0; auto& name : session.GetOverridableInitializerNames()) {
    if (auto spec = declared_spec(std::move(name), session.GetOverridableInitializerTypeInfo(index++))) {
      inputs.emplace_back(*std::move(spec)).optional = true;
    }
  }
  return inputs;
}

/// Leaves out those that a reply cannot hold, unless that leaves none.
auto outputs_of(const Ort::Session& session, const std::filesystem::path& path) -> Result<std::vector<TensorSpec>> {
  std::vector<TensorSpec> outputs;
  std::vector<std::string> problems;
  for (std::size_t index = 0; auto& name : session.GetOutputNames()) {
    auto spec = declared_spec(std::move(name), session.GetOutputTypeInfo(index++));
    if (!spec) {
      problems.push_back(spec.error().message);
    } else if (!index_of(outputs, spec->name)) {
      outputs.push_back(*std::move(spec));
    }
  }
  if (outputs.empty()) {
    if (problems.empty()) return invalid("the model has no outputs");
    return fail(Errc::unsupported, "output {}. Export the model with tensor outputs", problems.front());
  }
  for (const auto& problem : problems) log::warning("{}: output {}, so it is left out", quote(path.native()), problem);
  return outputs;
}

auto can_preallocate(const TensorSpec& output, const Session& session) -> bool {
  if (!output.shape || output.type == DType::bytes || output.optional) return false;
  // ONNX Runtime leaves the memory untouched if the output is simply one of the inputs.
  if (index_of(session.signature.inputs, output.name)) return false;
  const bool follows_rows = session.facts.independent_rows && !output.shape->empty();
  return checked_element_count(ShapeView{*output.shape}.subspan(follows_rows ? 1 : 0)).has_value();
}

}  // namespace

auto open_session(std::shared_ptr<Ort::Env> environment, const std::filesystem::path& path, const LoadOptions& options)
    -> Result<Session> {
  PORTICO_ASSIGN(const SharedBytes file, map_file(path));
  PORTICO_ASSIGN(onnx::Model model, parse_model(file, path));
  PORTICO_ASSIGN(const ExternalWeights weights, read_external_weights(model, path.parent_path()));
  std::size_t weight_bytes = file.view.size();
  for (const auto& [name, external] : weights.files) weight_bytes += external.view.size();
  PORTICO_ASSIGN(auto settings, session_options(options, is_tiny(model, weight_bytes)));
  weights.lend_to(settings);
  LabelsByOutput labels = unzip_outputs(*model.mutable_graph());

  // ONNX Runtime is given bytes, never a path. So it runs the very graph that is examined, and maps no file.
  Session session{.environment = std::move(environment)};
  if (const auto guarded = guard_divisions(model); guarded || !labels.empty() || weights.edited_model) {
    PORTICO_ASSIGN(session.handle, open_edited(*session.environment, guarded ? *guarded : model, settings));
  } else {
    session.handle = Ort::Session{*session.environment, file.view.data(), file.view.size(), settings};
  }
  PORTICO_ASSIGN(session.signature.inputs, inputs_of(session.handle));
  PORTICO_ASSIGN(session.signature.outputs, outputs_of(session.handle, path));
  PORTICO_TRY(apply_edits(options.edits, session.signature, session.notes));
  session.facts = examine(model, session.signature);
  session.facts.weight_bytes = weight_bytes;
  if (options.device != "cpu") {
    PORTICO_TRY(check_placement(session.handle, session.notes));
    session.facts.predictable_cost = false;
  }
  for (TensorSpec& output : session.signature.outputs) {
    // Some exporters declare a single row where the graph gives one for each that comes in.
    if (session.facts.independent_rows && output.shape && !output.shape->empty()) output.shape->front() = any_size;
    session.preallocated.push_back(can_preallocate(output, session));
    output.labels = std::move(labels[output.name]);
    output.optional = false;
  }
  label_outputs(model, session.signature.outputs);
  return session;
}

}  // namespace portico::ort
