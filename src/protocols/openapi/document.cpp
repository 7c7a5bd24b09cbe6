#include "protocols/openapi/document.h"

#include <utility>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "base/text.h"
#include "base/version.h"
#include "protocols/openapi/example_bodies.h"
#include "protocols/openapi/fixed_part.h"
#include "protocols/openapi/tensor_schemas.h"
#include "serving/text_tasks.h"

namespace portico::openapi {
namespace {

/// Completes a route that takes the model's name in its body, or removes it if no model suits it.
void offer_models(object& paths, std::string_view path, std::span<const DescribedModel> models,
                  bool (*suits)(const ModelVersion&), object (*example_for)(std::string_view model)) {
  array names;
  for (const DescribedModel& model : models) {
    if (suits(*model.version)) names.emplace_back(as_utf8(model.version->spec.name));
  }
  if (names.empty()) {
    paths.erase(path);
    return;
  }
  object& body = paths.at(path).at_pointer("/post/requestBody/content/application~1json").get_object();
  body["example"] = example_for(names.front().get_string());
  body.at("schema").at_pointer("/properties/model").get_object()["enum"] = std::move(names);
}

/// Any call may be refused, and all refusals look alike.
void add_refusals(object& paths) {
  const object refusal{{"$ref", "#/components/responses/Refusal"}};
  for (auto& path : paths) {
    for (auto& call : path.value().get_object()) {
      for (const char* status : {"4XX", "5XX"}) call.value().at("responses").get_object()[status] = refusal;
    }
  }
}

}  // namespace

auto write_document(std::span<const DescribedModel> models, const Options& options) -> std::string {
  boost::json::value document = boost::json::parse(fixed_part);
  document.at("info").get_object()["version"] = program_version();
  array& datatypes = document.at_pointer("/components/schemas/Datatype/enum").get_array();
  for (const DTypeRow& row : dtypes) datatypes.emplace_back(row.name);

  object& paths = document.at("paths").get_object();
  offer_models(paths, "/v1/embeddings", models, embeds, embeddings_body);
  offer_models(paths, "/v1/rerank", models, reranks, rerank_body);
  for (const DescribedModel& model : models) add_model_paths(paths, model);
  add_refusals(paths);

  if (!options.needs_key) {
    document.at("components").get_object().erase("securitySchemes");
    document.get_object().erase("security");
  }
  return boost::json::serialize(document);
}

}  // namespace portico::openapi
