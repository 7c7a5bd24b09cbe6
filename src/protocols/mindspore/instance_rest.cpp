#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <utility>

#include "protocols/mindspore/instances.h"
#include "protocols/mindspore/rest.h"
#include "serving/decoding.h"
#include "tensor/json_element_reader.h"
#include "tensor/nested_json_writer.h"

namespace portico::mindspore {
namespace {

using simdjson::ondemand::json_type;
using transport::HttpRequest;
using transport::HttpResponder;
using transport::HttpResponse;

constexpr std::string_view error_key = "error_msg";

struct TypeName {
  std::string_view name;
  DType type;
};

constexpr auto type_names = std::to_array<TypeName>({
    {"bytes", DType::bytes},
    {"str", DType::bytes},
    {"bool", DType::boolean},
    {"int8", DType::i8},
    {"int16", DType::i16},
    {"int32", DType::i32},
    {"int64", DType::i64},
    {"uint8", DType::u8},
    {"uint16", DType::u16},
    {"uint32", DType::u32},
    {"uint64", DType::u64},
    {"fp16", DType::f16},
    {"fp32", DType::f32},
    {"fp64", DType::f64},
    {"float16", DType::f16},
    {"float32", DType::f32},
    {"float64", DType::f64},
});

/// `{"b64": ..., "type": ..., "shape": ...}`, of which only the first is needed.
struct RawValue {
  std::optional<std::string> bytes;
  TypeName type = type_names.front();
  Shape shape;

  auto read_field(std::string_view key, json::Value& value) -> Result<void> {
    if (key == "shape") {
      PORTICO_ASSIGN(shape, json::read_shape(value));
    } else if (key == "type") {
      PORTICO_ASSIGN(const std::string_view name, json::read_string(value, key));
      const auto* row = std::ranges::find(type_names, name, &TypeName::name);
      if (row == type_names.end()) {
        return invalid("type is {}, expected one of {}", quote(name), quote_all(type_names, &TypeName::name));
      }
      type = *row;
    } else if (key == "b64") {
      PORTICO_ASSIGN(const std::string_view encoded, json::read_string(value, key));
      bytes = json::decode_base64(encoded);
      if (!bytes) return invalid("b64 is {}, expected base64", quote(encoded));
    } else {
      return invalid("it has the key {}, expected only 'b64', 'type' and 'shape'", quote(key));
    }
    return {};
  }

  auto to_tensor(Lease& lease) && -> Result<Tensor> {
    if (!bytes) return invalid(R"(it is an object with no "b64")");
    PORTICO_TRY(lease.grow(bytes->size()));
    if (type.type != DType::bytes) {
      return Tensor::from_bytes(type.type, std::move(shape), Buffer::copy_of(as_bytes(*bytes)).freeze());
    }
    if (checked_element_count(shape) != 1) {
      return invalid("its shape is {}, expected [] or [1] for the type {}", describe(shape), type.name);
    }
    const bool is_text = type.name == "str";
    if (is_text && !is_utf8(*bytes)) return invalid("it is not UTF-8; give it the type bytes");
    Tensor tensor = make_string_tensor(std::move(shape), std::array{std::string_view{*bytes}});
    tensor.is_text = is_text;
    return tensor;
  }
};

auto read_value(json::Value& value, const TensorSpec& input, Lease& lease) -> Result<Tensor> {
  if (!json::is_a(value, json_type::object)) return read_plain_value(value, input, lease);
  json::Object object = value.get_object();
  RawValue raw;
  PORTICO_TRY(json::for_each_field(object, [&](auto key, json::Value& field) { return raw.read_field(key, field); }));
  return std::move(raw).to_tensor(lease);
}

/// Keys that the method does not take are passed over.
auto read_instance(json::Value& value, Call& call) -> Result<void> {
  const std::vector<TensorSpec>& specs = call.method.signature().inputs;
  return call.add_instance([&](Tensors& inputs) -> Result<void> {
    if (!json::is_a(value, json_type::object)) return json::unexpected(value, "it", "an object of inputs by name");
    json::Object object = value.get_object();
    return json::for_each_field(object, [&](std::string_view name, json::Value& field) -> Result<void> {
      const auto position = index_of(specs, name);
      if (!position) return json::skip(field);
      auto tensor = read_value(field, specs[*position], call.lease);
      if (!tensor) return Failure{about_input(specs[*position], tensor.error())};
      inputs[*position] = {specs[*position].name, *std::move(tensor)};
      return {};
    });
  });
}

auto read_instances(Bytes body, Call& call) -> Result<void> {
  const auto read_field = [&](std::string_view key, json::Value& value) -> Result<void> {
    if (key != "instances") return json::skip(value);
    if (!call.instances.empty()) return invalid(R"("instances" is given twice)");
    if (!json::is_a(value, json_type::array)) return read_instance(value, call);
    return json::for_each_element(value, key, [&](json::Value& instance) { return read_instance(instance, call); });
  };
  PORTICO_TRY(json::read_document(body, [&](json::Object& root) { return json::for_each_field(root, read_field); }));
  if (!call.instances.empty()) return {};
  return invalid(R"(the request has no "instances", expected an object of inputs by name, or a list of them)");
}

void append_outputs(std::string& text, const Tensors& outputs) {
  text += '{';
  for (const NamedTensor& output : outputs) {
    if (&output != outputs.data()) text += ',';
    append_json_string(text, output.name);
    text += ':';
    json::append_nested(text, output.tensor,
                        output.tensor.is_text ? json::BytesAs::text_if_utf8 : json::BytesAs::base64);
  }
  text += '}';
}

/// Many instances may make far more text than the budget holds, even of tensors with no elements.
auto encode(std::span<const Instance> instances, Lease& lease) -> HttpResponse {
  if (const Error* error = common_error(instances)) return error_reply(error_key, *error);
  std::string text = begin_json();
  text += R"({"instances":[)";
  const std::size_t held_before = lease.size();
  for (const Instance& instance : instances) {
    if (&instance != instances.data()) {
      if (const auto room = lease.grow(held_before + text.size() - lease.size()); !room) {
        return error_reply(error_key, room.error());
      }
      text += ',';
    }
    instance ? append_outputs(text, *instance) : append_error(text, error_key, instance.error());
  }
  text += "]}";
  return {.body = ByteQueue{std::move(text)}};
}

auto wrong_route(const transport::RequestHead& head) -> Failure {
  return invalid("the request is {} {}, expected POST /model/NAME:METHOD or /model/NAME/version/NUMBER:METHOD",
                 head.method, quote(head.path()));
}

/// The last segment of the path ends with ":METHOD".
auto find_method(const CatalogView& catalog, const HttpRequest& request) -> Result<Method> {
  const std::string_view last = request.captures.back();
  const std::size_t colon = last.rfind(':');
  if (colon == std::string_view::npos || request.head.method != "POST") return wrong_route(request.head);
  const std::string_view method = last.substr(colon + 1);
  if (request.captures.size() == 1) return Method::find(catalog, last.substr(0, colon), "", method);
  const std::string_view version = last.substr(0, colon);
  return Method::find(catalog, request.captures.front(), version == "0" ? "" : version, method);
}

void predict(const Services& services, Bytes body, Call call, HttpResponder responder, Executor* loop) {
  if (const auto read = read_instances(body, call); !read) {
    call.lease.release();
    responder.respond(error_reply(error_key, refusal(call.method.model(), read.error(), call.arrival)));
    return;
  }
  run(std::move(call), loop, services, [responder = std::move(responder)](Call& done) {
    HttpResponse reply = encode(done.instances, done.lease);
    done.lease.release();
    responder.respond(std::move(reply));
  });
}

void accept(const Services& services, HttpRequest request, HttpResponder responder) {
  auto method = find_method(services.catalog_for(responder.caller()), request);
  if (!method) {
    responder.respond(error_reply(error_key, method.error()));
    return;
  }
  Call call{*std::move(method),
            std::move(request.body.lease),
            never,
            responder.cancellation(),
            std::string{responder.caller().request_id()},
            services.arrival_at(rest_predict)};
  const Undecoded undecoded{call.method.model().spec.name, request.body.bytes.view.size(), call.arrival};
  decode_promptly(services, undecoded, std::move(responder),
                  [&services, body = std::move(request.body.bytes), call = std::move(call)](HttpResponder own,
                                                                                            Executor* loop) mutable {
                    predict(services, body.view, std::move(call), std::move(own), loop);
                  });
}

}  // namespace

void add_instance_rest(transport::Router& router, const Services& services) {
  const auto handler = [services](HttpRequest request, HttpResponder responder) {
    accept(services, std::move(request), std::move(responder));
  };
  for (const char* method : {"POST", "GET"}) {  // A GET is told, in this protocol's form, to be a POST.
    router.add(Need::inference, {method, "/model/{name:method}", handler});
    router.add(Need::inference, {method, "/model/{name}/version/{number:method}", handler});
  }
}

}  // namespace portico::mindspore
