#include "cli/subject.h"

#include <utility>

#include <absl/strings/match.h>

#include "base/text.h"
#include "cli/infer_inputs.h"

namespace portico::cli {

auto names_server(std::string_view source) -> bool {
  return client::is_url(source) && (absl::StartsWithIgnoreCase(source, "http") || source.starts_with("grpc"));
}

auto url_of_model(std::string_view source, const std::optional<std::string>& model) -> Result<client::ModelUrl> {
  PORTICO_ASSIGN(client::ModelUrl url, client::parse_url(source));
  if (url.name.empty()) url.name = model.value_or("");
  if (url.name.empty()) return invalid("the URL names no model; add --model NAME");
  if (model && *model != url.name) {
    return invalid("the URL names the model {}, but --model names {}", quote(url.name), quote(*model));
  }
  return url;
}

auto read_workload(std::span<const std::string> inputs, std::span<const tuning::WantedShape> shapes,
                   const client::ModelMetadata& metadata) -> Result<tuning::Workload> {
  PORTICO_ASSIGN(InferInputs given, read_inputs(inputs, metadata.inputs));
  return tuning::make_up_inputs({.given = std::move(given.tensors), .written = std::move(given.request)},
                                metadata.inputs, shapes);
}

}  // namespace portico::cli
