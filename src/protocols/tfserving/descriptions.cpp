#include "protocols/tfserving/descriptions.h"

#include <cstdint>
#include <span>
#include <string>
#include <utility>

#include "base/text.h"
#include "protocols/tfserving/tensor_proto.h"

namespace portico::tfserving {
namespace {

using wire::ModelVersionStatus;

/// A version that failed stays LOADING, since it is tried again when its files change.
auto state_of(VersionState state) -> ModelVersionStatus::State {
  // clang-format off
  switch (state) {
    case VersionState::loading:
    case VersionState::failed:    return ModelVersionStatus::LOADING;
    case VersionState::serving:   return ModelVersionStatus::AVAILABLE;
    case VersionState::unloading: return ModelVersionStatus::UNLOADING;
    case VersionState::unloaded:  return ModelVersionStatus::END;
  }
  // clang-format on
  std::unreachable();
}

void add_version(std::int64_t number, const VersionStatus& version, std::string_view ok_message,
                 wire::GetModelStatusResponse& reply) {
  ModelVersionStatus& described = *reply.add_model_version_status();
  described.set_version(number);
  described.set_state(state_of(version.state));
  wire::StatusProto& status = *described.mutable_status();
  status.set_error_message(ok_message);
  if (!version.error || version.state == VersionState::serving) return;
  const bool is_refused = version.error->code == Errc::unsupported;
  status.set_error_code(is_refused ? wire::StatusProto::FAILED_PRECONDITION : wire::StatusProto::UNKNOWN);
  status.set_error_message(as_utf8(version.error->message));
}

void describe_tensors(std::span<const TensorSpec> specs,
                      google::protobuf::Map<std::string, tensorflow::TensorInfo>& infos) {
  for (const TensorSpec& spec : specs) {
    const std::string name = as_utf8(spec.name);
    tensorflow::TensorInfo& info = infos[name];
    info.set_name(name);
    info.set_dtype(data_type_of(spec.type));
    tensorflow::TensorShapeProto& shape = *info.mutable_tensor_shape();
    shape.set_unknown_rank(!spec.shape);
    for (const std::int64_t size : spec.shape.value_or(Shape{})) shape.add_dim()->set_size(size);
  }
}

}  // namespace

auto target_of(const wire::ModelSpec& spec) -> Target {
  if (spec.has_version()) return {spec.name(), std::to_string(spec.version().value())};
  return {spec.name(), spec.version_label(), !spec.version_label().empty()};
}

void identify(const ModelVersion& model, std::string_view signature, wire::ModelSpec& spec) {
  spec.set_name(as_utf8(model.spec.name));
  spec.set_signature_name(signature);
  spec.mutable_version()->set_value(model.spec.version);
}

auto describe_versions(const ModelStatus& model, std::string_view ok_message) -> wire::GetModelStatusResponse {
  wire::GetModelStatusResponse reply;
  for (const auto& [number, version] : model.versions) add_version(number, version, ok_message, reply);
  // Only a version can carry a reason.
  if (model.versions.empty() && model.error) {
    add_version(1, {.state = VersionState::failed, .error = model.error}, ok_message, reply);
  }
  return reply;
}

auto describe_target(const CatalogView& catalog, const Target& target, std::string_view ok_message)
    -> Result<wire::GetModelStatusResponse> {
  if (const auto model = catalog.status_of(target.name)) {
    const auto alias = model->aliases.find(target.version);
    const auto number = alias != model->aliases.end() ? alias->second : parse_number<std::int64_t>(target.version);
    if (number && model->versions.contains(*number)) {
      wire::GetModelStatusResponse reply;
      add_version(*number, model->versions.at(*number), ok_message, reply);
      return reply;
    }
    if (target.version.empty() || target.version == "0") return describe_versions(*model, ok_message);
  }
  PORTICO_TRY(find_model(catalog, target));             // It says what there is instead.
  return describe_target(catalog, target, ok_message);  // It has only just been loaded.
}

auto describe_signatures(const ModelVersion& model) -> wire::SignatureDefMap {
  wire::SignatureDefMap described;
  for (const auto& [name, stage] : model.servables) {
    auto& signature = (*described.mutable_signature_def())[as_utf8(name.empty() ? default_signature_name : name)];
    signature.Clear();
    signature.set_method_name("tensorflow/serving/predict");
    describe_tensors(stage->signature().inputs, *signature.mutable_inputs());
    describe_tensors(stage->signature().outputs, *signature.mutable_outputs());
  }
  return described;
}

/// A model that is refused as unsupported would otherwise fail every reload. Failures that are no model's come first.
auto fault_of_reload(const Result<void>& outcome, const CatalogView& catalog) -> std::optional<Error> {
  if (outcome) return std::nullopt;
  std::optional<Error> fault;
  if (outcome.error().code != Errc::unsupported) fault = outcome.error();
  for (const auto& [name, model] : catalog.statuses()) {
    const auto problem = model.problem();
    if (!problem || problem->code == Errc::unsupported) continue;
    if (!fault || fault == problem) return about_model(name, *problem);
  }
  return fault;
}

}  // namespace portico::tfserving
