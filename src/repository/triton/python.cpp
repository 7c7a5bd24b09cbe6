#include "repository/triton/python.h"

#include <memory>
#include <optional>
#include <string>
#include <system_error>

#include <absl/strings/str_replace.h>
#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/type_resolver_util.h>

#include "base/text.h"

namespace portico::triton {
namespace {

namespace util = google::protobuf::util;

/// From the bytes and not the message, since only they have their maps in a set order.
auto config_as_json(const std::string& wire_config) -> std::optional<std::string> {
  const std::unique_ptr<util::TypeResolver> types{
      util::NewTypeResolverForDescriptorPool("types", google::protobuf::DescriptorPool::generated_pool())};
  util::JsonPrintOptions form;
  form.always_print_fields_with_no_presence = true;
  form.preserve_proto_field_names = true;
  form.unquote_int64_if_possible = true;
  const std::string type = std::format("types/{}", inference::ModelConfig::descriptor()->full_name());
  std::string json;
  if (!util::BinaryToJsonString(types.get(), type, wire_config, &json, form).ok()) return std::nullopt;
  return json;
}

}  // namespace

auto brief_python_model(const Config& config, const std::filesystem::path& model_folder, const Options& options,
                        ModelSpec& spec) -> Result<void> {
  auto json = config_as_json(spec.wire_config);
  if (!json) return invalid("{} has a string that is not UTF-8; save the file as UTF-8", quote(config.file.native()));
  spec.engine_properties["config"] = *std::move(json);
  if (!options.auto_complete) spec.engine_properties["auto_complete"] = "false";
  if (!options.python_patience.empty()) spec.engine_properties["patience"] = options.python_patience;

  const auto& parameters = config.message.parameters();
  if (const auto environment = parameters.find("EXECUTION_ENV_PATH"); environment != parameters.end()) {
    std::error_code ignored;
    const std::string folder = std::filesystem::absolute(model_folder, ignored);
    spec.python = absl::StrReplaceAll(environment->second.string_value(), {{"$$TRITON_MODEL_DIRECTORY", folder}});
  }
  // The model may yet raise max_batch_size from 0, whatever its dims say.
  const auto& samples = config.message.model_warmup();
  auto warm_up = spec.warm_ups.begin();
  for (const inference::ModelWarmup& sample : samples) {
    if (sample.batch_size() > 0 && config.message.max_batch_size() == 0) (warm_up++)->open_rows = sample.batch_size();
  }
  return {};
}

}  // namespace portico::triton
