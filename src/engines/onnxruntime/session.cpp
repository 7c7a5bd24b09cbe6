#include "engines/onnxruntime/session.h"

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>

#include <core/session/onnxruntime_session_options_config_keys.h>

#include "base/log.h"
#include "base/text.h"
#include "engines/onnxruntime/division_guard.h"
#include "engines/onnxruntime/element_types.h"
#include "engines/onnxruntime/facts.h"
#include "engines/onnxruntime/model.h"

namespace portico::ort {
namespace {

auto session_options() -> Ort::SessionOptions {
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(1).SetInterOpNumThreads(1).SetLogSeverityLevel(ORT_LOGGING_LEVEL_FATAL);
  // The arena never shrinks, so it would keep the originals of weights that kernels have repacked.
  options.AddConfigEntry(kOrtSessionOptionsUseDeviceAllocatorForInitializers, "1");
  return options;
}

auto open_edited(const Ort::Env& environment, const onnx::Model& model, const std::filesystem::path& path)
    -> Ort::Session {
  auto options = session_options();
  options.AddConfigEntry(kOrtSessionOptionsModelExternalInitializersFileFolderPath,
                         std::filesystem::absolute(path).parent_path().c_str());
  const std::string bytes = model.SerializeAsString();
  return {environment, bytes.data(), bytes.size(), options};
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

auto can_preallocate(const TensorSpec& output, const Signature& signature) -> bool {
  // ONNX Runtime leaves the memory untouched if the output is simply one of the inputs.
  return output.shape && checked_element_count(*output.shape) && output.type != DType::bytes && !output.optional &&
         !index_of(signature.inputs, output.name);
}

}  // namespace

auto open_session(std::shared_ptr<Ort::Env> environment, const std::filesystem::path& path) -> Result<Session> {
  PORTICO_ASSIGN(onnx::Model model, read_model(path));
  LabelsByOutput labels = unzip_outputs(*model.mutable_graph());

  Session session{.environment = std::move(environment)};
  if (const auto guarded = guard_divisions(model); guarded || !labels.empty()) {
    session.handle = open_edited(*session.environment, guarded ? *guarded : model, path);
  } else {
    session.handle = Ort::Session{*session.environment, path.c_str(), session_options()};
  }
  PORTICO_ASSIGN(session.signature.inputs, inputs_of(session.handle));
  PORTICO_ASSIGN(session.signature.outputs, outputs_of(session.handle, path));
  session.facts = examine(model, session.signature);
  for (TensorSpec& output : session.signature.outputs) {
    // Some exporters declare a single row where the graph gives one for each that comes in.
    if (session.facts.independent_rows && output.shape && !output.shape->empty()) output.shape->front() = any_size;
    session.preallocated.push_back(can_preallocate(output, session.signature));
    output.labels = std::move(labels[output.name]);
    output.optional = false;
  }
  label_outputs(model, session.signature.outputs);
  return session;
}

}  // namespace portico::ort
