#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "protocols/mindspore/positional.h"
#include "protocols/mindspore/rest.h"
#include "protocols/mindspore/services.h"
#include "serving/decoding.h"
#include "tensor/json_writer.h"
#include "tensor/nested_json_writer.h"

namespace portico::mindspore {
namespace {

using transport::HttpRequest;
using transport::HttpResponder;
using transport::HttpResponse;
using transport::Payload;

constexpr std::string_view error_key = "error_message";

/// A request's one key, which its reply repeats.
enum class Form {
  data,    ///< A flat list for each tensor.
  tensor,  ///< Nested lists.
};

/// The input's own shape, whose one free size, if it has one, follows from the count.
auto shape_of_flat(const Tensor& flat, const TensorSpec& input) -> Result<Shape> {
  if (flat.shape.size() != 1) {
    return invalid(R"(it has the shape {}, expected a flat list; send nested lists under "tensor")",
                   describe(flat.shape));
  }
  if (!input.shape || (flat.type == DType::bytes && input.type != DType::bytes)) return flat.shape;
  Shape shape = *input.shape;
  if (std::ranges::count(shape, any_size) > 1) {
    return invalid(R"(a flat list does not settle the shape {}; send nested lists under "tensor")",
                   describe_shape(input));
  }
  if (auto* free = std::ranges::find(shape, any_size); free != shape.end()) {
    *free = 1;
    *free = static_cast<std::int64_t>(flat.count() / std::max(element_count(shape), 1UZ));
  }
  if (element_count(shape) == flat.count()) return shape;
  return invalid("it has {} elements, which do not fill the shape {}", flat.count(), describe_shape(input));
}

auto read_input(json::Value& value, Form form, const TensorSpec& input, Lease& lease) -> Result<Tensor> {
  PORTICO_ASSIGN(Tensor tensor, read_plain_value(value, input, lease));
  if (form == Form::data) {
    PORTICO_ASSIGN(tensor.shape, shape_of_flat(tensor, input));
  } else if (input.shape && input.shape->size() <= 1 && tensor.shape.size() <= 1 && tensor.count() == 1) {
    tensor.shape.assign(input.shape->size(), 1);  // 5 and [5] are alike.
  }
  return tensor;
}

auto read_inputs(json::Value& list, Form form, const Signature& signature, Lease& lease,
                 std::vector<NamedTensor>& inputs) -> Result<void> {
  inputs.reserve(signature.inputs.size());
  return json::for_each_element(list, form == Form::data ? "data" : "tensor", [&](json::Value& value) -> Result<void> {
    if (inputs.size() == signature.inputs.size()) return too_many_inputs(signature);
    const TensorSpec& spec = signature.inputs[inputs.size()];
    auto tensor = read_input(value, form, spec, lease);
    if (!tensor) return Failure{about_input(spec, tensor.error())};
    inputs.push_back({spec.name, *std::move(tensor)});
    return {};
  });
}

auto decode(Payload& body, const Signature& signature, std::vector<NamedTensor>& inputs) -> Result<Form> {
  std::optional<Form> form;
  const auto read_field = [&](std::string_view key, json::Value& value) -> Result<void> {
    if (key != "data" && key != "tensor") return json::skip(value);
    if (form) return invalid(R"(the request has "data" or "tensor" twice, or both; give one of them)");
    form = key == "data" ? Form::data : Form::tensor;
    return read_inputs(value, *form, signature, body.lease, inputs);
  };
  PORTICO_TRY(
      json::read_document(body.bytes.view, [&](json::Object& root) { return json::for_each_field(root, read_field); }));
  if (form) return *form;
  return invalid(R"(the request has neither "data" nor "tensor", expected one of them with a list for each input)");
}

auto encode(const Response& response, Form form) -> HttpResponse {
  std::string text = begin_json();
  text += form == Form::data ? R"({"data":[)" : R"({"tensor":[)";
  for (const NamedTensor& output : response.outputs) {
    if (&output != response.outputs.data()) text += ',';
    if (form == Form::data) {
      json::append_elements(text, output.tensor);
    } else {
      json::append_nested(text, output.tensor, json::BytesAs::text_if_utf8);
    }
  }
  text += "]}";
  return {.body = ByteQueue{std::move(text)}};
}

void predict(const Services& services, Payload body, HttpResponder responder, Arrival arrival, Executor* loop) {
  Request request{.cancellation = responder.cancellation(),
                  .id = std::string{responder.caller().request_id()},
                  .caller_loop = loop,
                  .arrival = arrival};
  auto model = find_only_model(services.catalog_for(responder.caller()));
  const auto form = model.and_then([&](const ModelHandle& found) {
    return decode(body, found->default_signature(), request.inputs).transform_error([&](const Error& error) {
      return refusal(*found, error, arrival);
    });
  });
  if (!form) {
    body.lease.release();
    responder.respond(error_reply(error_key, form.error()));
    return;
  }
  submit_positional(
      *std::move(model), std::move(request), std::move(body.lease),
      [responder = std::move(responder), form = *form](const ModelVersion& version, const Result<Response>& answer) {
        responder.respond(answer ? encode(*answer, form)
                                 : error_reply(error_key, about_model(version.spec.name, answer.error())));
      });
}

}  // namespace

void add_positional_rest(transport::Router& router, const Services& services) {
  const auto handler = [services](HttpRequest request, HttpResponder responder) {
    const std::size_t size = request.body.bytes.view.size();
    const Arrival arrival = services.arrival_at(rest_predict);
    decode_promptly(services, {.size = size}, std::move(responder),
                    [&services, arrival, body = std::move(request.body)](HttpResponder own, Executor* loop) mutable {
                      predict(services, std::move(body), std::move(own), arrival, loop);
                    });
  };
  router.add(Need::inference, {"POST", services.options.takes_any_path ? "*" : "/", handler});
}

}  // namespace portico::mindspore
