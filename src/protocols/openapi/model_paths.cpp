#include "protocols/openapi/model_paths.h"

#include <algorithm>
#include <format>
#include <string>
#include <utility>

#include "base/text.h"
#include "client/url.h"
#include "media/ranking.h"
#include "protocols/openapi/example_bodies.h"
#include "protocols/openapi/tensor_schemas.h"

namespace portico::openapi {
namespace {

using Specs = std::span<const TensorSpec>;

/// Room for a picture of 256 by 256 pixels. More would swamp the document and the tools that show it.
constexpr std::size_t most_elements_shown = 200'000;

auto json_of(object schema) -> object { return {{"application/json", object{{"schema", std::move(schema)}}}}; }

auto operation(const ModelVersion& model, std::string_view action, std::string_view summary, object reply) -> object {
  return {{"operationId", std::format("{}_{}", action, client::url_encode(model.spec.name))},
          {"tags", array(1, boost::json::string{as_utf8(model.spec.name)})},
          {"summary", summary},
          {"responses", object{{"200", object{{"description", "Success"}, {"content", json_of(std::move(reply))}}}}}};
}

/// Gives an operation a JSON body, and returns the place for bodies of other types.
auto add_body(object& call, object schema, const std::optional<Example>& example, auto write_example) -> object& {
  object content = json_of(std::move(schema));
  if (example && example->element_count() <= most_elements_shown) {
    content.begin()->value().get_object()["example"] = write_example(*example);
    if (!example->is_tried) call["description"] = "The example fits the inputs, but has not been tried on the model.";
  }
  call["requestBody"] = object{{"required", true}, {"content", std::move(content)}};
  return call["requestBody"].at("content").get_object();
}

auto name_schema(Specs tensors) -> object {
  array names;
  for (const TensorSpec& tensor : tensors) names.emplace_back(as_utf8(tensor.name));
  object schema{{"type", "string"}};
  if (!names.empty()) schema["enum"] = std::move(names);
  return schema;
}

auto required_count(Specs inputs) -> std::int64_t { return std::ranges::count(inputs, false, &TensorSpec::optional); }

auto infer_request(const Signature& signature) -> object {
  const SizeRange input_count{required_count(signature.inputs), std::ssize(signature.inputs)};
  return object_of({{"inputs", entries_schema(signature.inputs, input_count, Side::request)},
                    {"outputs", list_of(object_of({{"name", name_schema(signature.outputs)}}, array(1, "name")))},
                    {"id", object{{"type", "string"}}},
                    {"parameters", named_schema("Parameters")}},
                   array(1, "inputs"));
}

auto infer_reply(const ModelVersion& model) -> object {
  const Signature& signature = model.default_signature();
  return object_of({{"model_name", object{{"type", "string"}, {"const", as_utf8(model.spec.name)}}},
                    {"model_version", object{{"type", "string"}}},
                    {"id", object{{"type", "string"}}},
                    {"parameters", named_schema("Parameters")},
                    {"outputs", entries_schema(signature.outputs, {0, std::ssize(signature.outputs)}, Side::reply)},
                    {"output", name_schema(signature.outputs)},
                    {"predictions", named_schema("Predictions")},
                    {"detections", named_schema("Detections")}},
                   {"model_name", "model_version"});
}

auto infer_query(const Signature& signature) -> array {
  array parameters;
  const auto add = [&](std::string_view name, std::string_view description, object schema) {
    parameters.push_back(
        object{{"name", name}, {"in", "query"}, {"description", description}, {"schema", std::move(schema)}});
  };
  add("output", "Gives only this output", name_schema(signature.outputs));
  if (std::ranges::any_of(signature.outputs, [](const auto& output) { return class_count(output).has_value(); })) {
    add("top", "Gives the best classes of each row, as `predictions`", {{"type", "integer"}, {"minimum", 1}});
  }
  return parameters;
}

/// A model that needs only one input takes a picture or a text with no JSON around it.
void add_bare_bodies(object& content, const ModelVersion& model) {
  const Specs inputs = model.default_signature().inputs;
  if (required_count(inputs) != 1) return;
  const TensorSpec& input = *std::ranges::find(inputs, false, &TensorSpec::optional);
  if (input.also_takes == Encoded::images) {
    const object picture{{"type", "string"}, {"format", "binary"}, {"description", "A JPEG, PNG, WebP or BMP file"}};
    content["application/octet-stream"] = object{{"schema", picture}};
  } else if (input.also_takes == Encoded::text || model.spec.text) {
    content["text/plain"] = object{{"schema", object{{"type", "string"}}}};
  }
}

auto infer_operation(const DescribedModel& model) -> object {
  const ModelVersion& version = *model.version;
  object call = operation(version, "infer", "Run the model on named tensors", infer_reply(version));
  call["parameters"] = infer_query(version.default_signature());
  const auto write_example = [](const Example& example) { return infer_body(example); };
  add_bare_bodies(add_body(call, infer_request(version.default_signature()), model.example, write_example), version);
  return call;
}

/// A key for each input, or for each of its named columns in a row. `skipped` is 1 for a row, and otherwise 0.
auto named_inputs(Specs inputs, std::size_t skipped) -> object {
  object properties;
  array required;
  const auto add = [&](std::string_view key, object schema, bool optional) {
    if (properties.emplace(as_utf8(key), std::move(schema)).second && !optional) required.emplace_back(as_utf8(key));
  };
  for (const TensorSpec& input : inputs) {
    if (skipped == 0 || input.columns.empty()) {
      add(input.name, nested_schema(input, skipped, Side::request), input.optional);
      continue;
    }
    const TensorSpec cell{.type = input.type, .shape = Shape{}};
    for (const std::string& column : input.columns) add(column, nested_schema(cell, 0, Side::request), input.optional);
  }
  return object_of(std::move(properties), std::move(required));
}

auto named_outputs(Specs outputs, std::size_t skipped) -> object {
  if (outputs.size() == 1) return nested_schema(outputs.front(), skipped, Side::reply);
  if (outputs.empty()) return {};  // A Python model need not declare any.
  object properties;
  for (const TensorSpec& output : outputs)
    properties[as_utf8(output.name)] = nested_schema(output, skipped, Side::reply);
  return object_of(std::move(properties));
}

auto has_rows(const TensorSpec& tensor) -> bool { return !tensor.shape || !tensor.shape->empty(); }

auto predict_operation(const DescribedModel& model) -> object {
  const Signature& signature = model.version->default_signature();
  array requests;
  array replies;
  const auto add_form = [](array& forms, std::string_view key, object schema) {
    forms.push_back(object_of({{key, std::move(schema)}}, array(1, boost::json::string{key})));
  };
  add_form(requests, "inputs", named_inputs(signature.inputs, 0));
  add_form(replies, "outputs", named_outputs(signature.outputs, 0));
  if (std::ranges::all_of(signature.inputs, has_rows) && std::ranges::all_of(signature.outputs, has_rows)) {
    add_form(requests, "instances", list_of(named_inputs(signature.inputs, 1), {.least = 1}));
    add_form(replies, "predictions", list_of(named_outputs(signature.outputs, 1)));
  }
  object call = operation(*model.version, "predict", "Run the model on plain JSON", any_of(std::move(replies)));
  add_body(call, any_of(std::move(requests)), model.example, predict_body);
  return call;
}

}  // namespace

void add_model_paths(object& paths, const DescribedModel& model) {
  const ModelVersion& version = *model.version;
  const std::string name = client::url_encode(version.spec.name);
  const auto add = [&](const std::string& path, std::string_view method, object call) {
    paths[path] = object{{method, std::move(call)}};
  };
  if (!version.default_signature().streams) {  // One that does is called over gRPC.
    add("/v2/models/" + name + "/infer", "post", infer_operation(model));
    add("/v1/models/" + name + ":predict", "post", predict_operation(model));
  }
  if (name != "stats") {  // That path gives all models' statistics.
    add("/v2/models/" + name, "get",
        operation(version, "metadata", "Describe the model's tensors", named_schema("ModelMetadata")));
  }
  add("/v2/models/" + name + "/ready", "get",
      operation(version, "ready", "Whether the model can answer", named_schema("Readiness")));
}

}  // namespace portico::openapi
