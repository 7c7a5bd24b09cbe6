#include "client/messages.h"

#include <functional>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "base/text.h"
#include "client/json_document.h"
#include "tensor/json_writer.h"

namespace portico::client {
namespace {

using simdjson::ondemand::json_type;

auto outputs_field(std::string_view name) -> std::string {
  std::string text = R"("outputs":[{"name":)";
  append_json_string(text, name);
  return text + "}]";
}

/// The fields that describe a tensor, in metadata and in replies.
auto read_description(json::Object& object) -> Result<TensorMetadata> {
  TensorMetadata tensor{.name = std::string{object["name"].get_string().value()}};
  const std::string_view datatype = object["datatype"];
  const auto type = dtype_named(datatype);
  if (!type) return fail(Errc::unsupported, "{} has the unknown data type {}", quote(tensor.name), quote(datatype));
  tensor.type = *type;
  json::Value shape = object["shape"];
  PORTICO_ASSIGN(tensor.shape, json::read_shape(shape));
  return tensor;
}

auto count_parameter(json::Object& object, std::string_view name) -> std::optional<std::size_t> {
  std::uint64_t count = 0;
  if (object["parameters"][name].get(count) != simdjson::SUCCESS) return std::nullopt;
  return count;
}

auto read_descriptions(json::Value& list, std::vector<TensorMetadata>& tensors) -> Result<void> {
  return json::for_each_element(list, "a list of tensors", [&](json::Value& entry) -> Result<void> {
    PORTICO_ASSIGN(json::Object object, json::read_object(entry, "a tensor"));
    PORTICO_ASSIGN(tensors.emplace_back(), read_description(object));
    tensors.back().label_count = count_parameter(object, "label_count").value_or(0);
    return {};
  });
}

auto read_output(json::Value& entry, std::size_t json_size, Bytes& binary) -> Result<NamedTensor> {
  PORTICO_ASSIGN(json::Object object, json::read_object(entry, "an output"));
  PORTICO_ASSIGN(const TensorMetadata output, read_description(object));
  const auto size = count_parameter(object, "binary_data_size");
  auto tensor = size
                    ? Tensor::from_bytes(output.type, output.shape, Buffer::copy_of(take_up_to(binary, *size)).freeze())
                    : read_json_data(object["data"], output.type, output.shape, json_size);
  if (!tensor) return Failure{tensor.error().within("output " + quote(output.name))};
  return NamedTensor{output.name, *std::move(tensor)};
}

auto read_prediction(json::Value& entry) -> Result<Prediction> {
  PORTICO_ASSIGN(json::Object object, json::read_object(entry, "a prediction"));
  Prediction prediction;
  PORTICO_TRY(json::for_each_field(object, [&](std::string_view key, json::Value& field) -> Result<void> {
    if (key == "label") prediction.label = field.get_string().value();
    if (key == "index") prediction.index = field.get_int64();
    if (key != "score") return {};
    const auto score = parse_number<double>(absl::StripAsciiWhitespace(field.raw_json_token()));  // It may be NaN.
    if (!score) return json::unexpected(field, key, "a number");
    prediction.score = *score;
    return {};
  }));
  return prediction;
}

auto read_rankings(json::Value& list, const Shape& position, std::vector<Ranking>& rankings) -> Result<void> {
  if (position.size() > max_rank) return invalid("the predictions nest deeper than {} levels", max_rank);
  Ranking ranking{position};
  Shape inner = position;
  inner.push_back(-1);
  PORTICO_TRY(json::for_each_element(list, "predictions", [&](json::Value& entry) -> Result<void> {
    ++inner.back();
    if (entry.type() == json_type::array) return read_rankings(entry, inner, rankings);
    PORTICO_ASSIGN(ranking.predictions.emplace_back(), read_prediction(entry));
    return {};
  }));
  if (!ranking.predictions.empty()) rankings.push_back(std::move(ranking));
  return {};
}

/// Calls `visit(key, value)` for each field of the object that is the whole of `text`.
auto read_fields(std::string_view text, const std::function<Result<void>(std::string_view, json::Value&)>& visit)
    -> Result<void> {
  return read_json_object(text, [&](json::Object& root) { return json::for_each_field(root, std::cref(visit)); });
}

}  // namespace

auto encode_request(const Request& request) -> Body {
  std::string text = "{";
  if (request.output) text += outputs_field(*request.output) + ',';
  if (request.binary_outputs) text += R"("parameters":{"binary_data_output":true},)";
  text += R"("inputs":[)";
  for (const auto& [name, tensor] : request.inputs) {
    text += text.ends_with('[') ? R"({"name":)" : R"(,{"name":)";
    append_json_string(text, name);
    absl::StrAppend(&text, R"(,"datatype":")", name_of(tensor.type), R"(","shape":)");
    json::append_shape(text, tensor.shape);
    absl::StrAppend(&text, R"(,"parameters":{"binary_data_size":)", tensor.data.view.size(), "}}");
  }
  text += "]}";
  const std::size_t json_size = text.size();
  for (const NamedTensor& input : request.inputs) text += as_text(input.tensor.data.view);
  return {std::move(text), json_size};
}

auto with_output(std::string_view request, std::string_view output) -> Result<std::string> {
  std::string text = '{' + outputs_field(output);
  PORTICO_TRY(read_fields(request, [&](std::string_view key, json::Value& field) -> Result<void> {
    if (key == "outputs") return {};
    text += ',';
    append_json_string(text, key);
    absl::StrAppend(&text, ":", field.raw_json().value());
    return {};
  }));
  return text + '}';
}

auto chooses_outputs(std::string_view request) -> Result<bool> {
  bool chooses = false;
  PORTICO_TRY(read_fields(request, [&](std::string_view key, json::Value& field) {
    chooses |= key == "outputs";
    return json::skip(field);
  }));
  return chooses;
}

auto decode_metadata(std::string_view text) -> Result<ModelMetadata> {
  ModelMetadata metadata;
  const auto read = read_fields(text, [&](std::string_view key, json::Value& field) -> Result<void> {
    if (key == "inputs") return read_descriptions(field, metadata.inputs);
    if (key == "outputs") return read_descriptions(field, metadata.outputs);
    return {};
  });
  if (!read) return Failure{read.error().within("the model's metadata")};
  return metadata;
}

auto decode_reply(const Body& body) -> Result<Reply> {
  Reply reply;
  Bytes binary = as_bytes(body.binary());
  const auto read = read_fields(body.json(), [&](std::string_view key, json::Value& field) -> Result<void> {
    if (key == "predictions") return read_rankings(field, {}, reply.rankings);
    if (key != "outputs") return {};
    return json::for_each_element(field, key, [&](json::Value& entry) -> Result<void> {
      PORTICO_ASSIGN(reply.outputs.emplace_back(), read_output(entry, body.json_size, binary));
      return {};
    });
  });
  if (!read) return Failure{read.error().within("the server's reply")};
  return reply;
}

auto decode_error(std::string_view text) -> std::optional<std::string> {
  std::optional<std::string> message;
  const auto read = read_fields(text, [&](std::string_view key, json::Value& field) -> Result<void> {
    if (key == "error") message = field.get_string().value();
    return {};
  });
  return read ? message : std::nullopt;
}

}  // namespace portico::client
