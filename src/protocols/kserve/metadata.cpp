#include "protocols/kserve/metadata.h"

#include <string>

#include "base/version.h"

namespace portico::kserve {
namespace {

void describe_tensor(const TensorSpec& spec, inference::ModelMetadataResponse::TensorMetadata& metadata) {
  metadata.set_name(spec.name);
  metadata.set_datatype(name_of(spec.type));
  // The protocol has no way to say that the rank is free.
  for (const std::int64_t size : spec.shape.value_or(Shape{any_size})) metadata.add_shape(size);
  if (!spec.labels.empty()) (*metadata.mutable_parameters())["label_count"].set_int64_param(std::ssize(spec.labels));
}

}  // namespace

auto server_metadata() -> inference::ServerMetadataResponse {
  inference::ServerMetadataResponse metadata;
  metadata.set_name("portico");
  metadata.set_version(program_version());
  for (const char* extension : {"binary_tensor_data", "classification", "parameters", "schedule_policy"})
    metadata.add_extensions(extension);
  return metadata;
}

auto model_metadata(const Catalog& catalog, std::string_view name, std::string_view version)
    -> Result<inference::ModelMetadataResponse> {
  PORTICO_ASSIGN(const ModelHandle model, catalog.find(name, version));
  inference::ModelMetadataResponse metadata;
  metadata.set_name(name);
  for (const std::int64_t number :
       version.empty() ? catalog.serving_versions(name) : std::vector{model->spec.version}) {
    metadata.add_versions(std::to_string(number));
  }
  metadata.set_platform(model->spec.engine);
  for (const TensorSpec& input : model->default_signature().inputs) describe_tensor(input, *metadata.add_inputs());
  for (const TensorSpec& output : model->default_signature().outputs) describe_tensor(output, *metadata.add_outputs());
  return metadata;
}

}  // namespace portico::kserve
