#include <string>

#include "base/version.h"
#include "protocols/kserve/calls/calls.h"

namespace portico::kserve {
namespace {

void describe_tensor(const TensorSpec& spec, const DeclaredInterface& declared,
                     wire::ModelMetadataResponse::TensorMetadata& metadata) {
  metadata.set_name(spec.name);
  metadata.set_datatype(name_of(spec.type));
  // The protocol has no way to say that the rank is free.
  for (const std::int64_t size : spec.shape.value_or(Shape{any_size})) metadata.add_shape(size);
  // Clients expect that of a batch axis, even where a batch has at most one row.
  if (declared.max_rows > 0 && metadata.shape_size() > 0) metadata.set_shape(0, any_size);
  if (!spec.labels.empty()) (*metadata.mutable_parameters())["label_count"].set_int64_param(std::ssize(spec.labels));
}

}  // namespace

auto server_metadata(const Context& context, const wire::ServerMetadataRequest&)
    -> Result<wire::ServerMetadataResponse> {
  wire::ServerMetadataResponse metadata;
  metadata.set_name("portico");
  metadata.set_version(program_version());
  for (const char* extension : {"binary_tensor_data", "classification", "model_configuration", "model_repository",
                                "model_repository(unload_dependents)", "parameters", "schedule_policy", "statistics"})
    metadata.add_extensions(extension);
  if (context.permissions.shared_memory) metadata.add_extensions("system_shared_memory");
  return metadata;
}

auto model_metadata(const Context& context, const wire::ModelMetadataRequest& request)
    -> Result<wire::ModelMetadataResponse> {
  PORTICO_ASSIGN(const ModelHandle model, context.catalog.find(request.name(), request.version()));
  const ModelSpec& spec = model->spec;
  wire::ModelMetadataResponse metadata;
  metadata.set_name(spec.name);
  for (const std::int64_t number :
       request.version().empty() ? context.catalog.serving_versions(spec.name) : std::vector{spec.version}) {
    metadata.add_versions(std::to_string(number));
  }
  metadata.set_platform(spec.platform.empty() ? spec.engine : spec.platform);
  const auto& [inputs, outputs, streams] = model->default_signature();
  for (const TensorSpec& input : inputs) describe_tensor(input, spec.declared, *metadata.add_inputs());
  for (const TensorSpec& output : outputs) describe_tensor(output, spec.declared, *metadata.add_outputs());
  return metadata;
}

}  // namespace portico::kserve
