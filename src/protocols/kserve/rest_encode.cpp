#include <string>
#include <utility>

#include <absl/strings/str_cat.h>

#include "base/text.h"
#include "protocols/kserve/classes.h"
#include "protocols/kserve/parameters.h"
#include "protocols/kserve/rest_codec.h"
#include "tensor/json_writer.h"

namespace portico::kserve {
namespace {

void append_output(std::string& text, const NamedTensor& output, Delivery delivery) {
  text += R"({"name":)";
  append_json_string(text, output.name);
  absl::StrAppend(&text, R"(,"datatype":")", name_of(output.tensor.type), R"(","shape":)");
  json::append_shape(text, output.tensor.shape);
  if (delivery == Delivery::binary) {
    absl::StrAppend(&text, R"(,"parameters":{"binary_data_size":)", output.tensor.data.view.size(), "}");
  } else if (delivery == Delivery::json) {
    text += R"(,"data":)";
    json::append_elements(text, output.tensor);
  }
  text += '}';
}

auto begin_reply(const ModelVersion& model, const ReplyForm& form) -> std::string {
  constexpr std::size_t usual_size = 512;
  std::string text;
  text.reserve(usual_size);
  text += R"({"model_name":)";
  append_json_string(text, model.spec.name);
  absl::StrAppend(&text, R"(,"model_version":")", model.spec.version, R"(",)");
  if (!form.id.empty()) {
    text += R"("id":)";
    append_json_string(text, form.id);
    text += ',';
  }
  return text;
}

auto encode_top(const ModelVersion& model, const ReplyForm& form, const NamedTensor& scores)
    -> transport::HttpResponse {
  std::string text = begin_reply(model, form) + R"("output":)";
  append_json_string(text, scores.name);
  text += R"(,"predictions":)";
  if (const auto ranked = append_predictions(text, scores.tensor, spec_of(scores, model), form.top); !ranked) {
    return transport::error_response(about_model(model.spec.name, about_output(scores.name, ranked.error())));
  }
  return {.body = ByteQueue{std::move(text) + '}'}};
}

}  // namespace

auto encode_rest(const ModelVersion& model, const ReplyForm& form, const Response& response)
    -> transport::HttpResponse {
  if (form.top > 0 && !response.outputs.empty()) return encode_top(model, form, response.outputs.front());

  std::string text = begin_reply(model, form);
  // Whoever posts bare files is no client of the protocol, and would rather read boxes than tensors.
  if (const auto found = form.files > 0 ? read_detections(response.outputs, form.files) : std::nullopt) {
    text += R"("detections":)";
    append_detections(text, *found);
    return {.body = ByteQueue{std::move(text) + '}'}};
  }

  append_parameters(text, response.parameters);
  text += R"("outputs":[)";
  for (std::size_t index = 0; index < response.outputs.size(); ++index) {
    if (index > 0) text += ',';
    append_output(text, response.outputs[index], form.delivery_of(index));
  }
  text += "]}";

  const std::size_t json_size = text.size();
  transport::HttpResponse reply{.body = ByteQueue{std::move(text)}};
  for (std::size_t index = 0; index < response.outputs.size(); ++index) {
    if (form.delivery_of(index) == Delivery::binary) reply.body.append(response.outputs[index].tensor.data);
  }
  if (reply.body.size() > json_size) {
    reply.content_type = transport::binary_type;
    reply.headers.push_back({"Inference-Header-Content-Length", std::to_string(json_size)});
  }
  return reply;
}

}  // namespace portico::kserve
