#include "protocols/kserve/rest_json.h"

#include <optional>
#include <utility>

#include "base/text.h"
#include "protocols/kserve/parameters.h"
#include "tensor/json_reader.h"

namespace portico::kserve {
namespace {

using simdjson::ondemand::json_type;

auto read_parameter(std::string_view name, json::Value& value) -> Result<Parameter> {
  Parameter parameter{.name = std::string{name}};
  const auto try_as = [&]<class T>(T held) {
    if (value.get(held) != simdjson::SUCCESS) return false;
    parameter.value = held;
    return true;
  };
  if (value.type() == json_type::string) {
    parameter.value = std::string{value.get_string().value()};
  } else if (!try_as(bool{}) && !try_as(std::int64_t{}) && !try_as(std::uint64_t{}) && !try_as(double{})) {
    return json::unexpected(value, "parameter " + quote(name), "a string, a number, true or false");
  }
  return parameter;
}

template <class Apply>
auto read_parameters(json::Value& value, Apply apply) -> Result<void> {
  PORTICO_ASSIGN(json::Object object, json::read_object(value, "parameters"));
  return json::for_each_field(
      object, [&](std::string_view name, json::Value& field) { return read_parameter(name, field).and_then(apply); });
}

auto read_output(json::Value& value, const Regions& regions, Inference& inference) -> Result<void> {
  PORTICO_ASSIGN(json::Object object, json::read_object(value, "an entry of outputs"));
  std::optional<std::string_view> name;
  OutputParameters parameters;
  const auto read = json::for_each_field(object, [&](std::string_view key, json::Value& field) -> Result<void> {
    if (key == "name") return json::read_string(field, key).transform([&](auto text) { name = text; });
    if (key != "parameters") return json::skip(field);
    return read_parameters(field, [&](const Parameter& parameter) { return parameters.apply(parameter); });
  });
  if (!read) return Failure{name ? about_output(*name, read.error()) : read.error()};
  if (!name) return invalid(R"(an entry of outputs has no "name")");
  auto form = parameters.form(regions);
  if (!form) return Failure{about_output(*name, form.error())};
  inference.request.outputs.push_back({.name = std::string{*name}});
  inference.form.outputs.push_back(*std::move(form));
  return check_entry_count(inference.request.outputs.size(), "outputs");
}

/// Where tensors come from: a body's two parts, as decoding uses them up, and shared memory.
struct Body {
  std::size_t json_size;
  SharedBytes binary;
  Lease& lease;
  const Regions& regions;
};

/// Reads one entry of "inputs", whose keys may come in any order.
class InputReader {
 public:
  InputReader(Body& body, Inference& inference) : body_{body}, inference_{inference} {}

  auto read(json::Value& value) -> Result<NamedTensor> {
    PORTICO_ASSIGN(json::Object object, json::read_object(value, "an entry of inputs"));
    Result<void> outcome =
        json::for_each_field(object, [this](auto key, auto& field) { return read_field(key, field); });
    if (!outcome && !name_) name_ = json::find_string(object, "name");
    if (outcome && !name_) return invalid(R"(an entry of inputs has no "name")");
    if (outcome) outcome = finish(object);
    if (!outcome) return Failure{name_ ? about_input(*name_, outcome.error()) : outcome.error()};
    return NamedTensor{std::string{*name_}, *std::move(tensor_)};
  }

 private:
  auto read_field(std::string_view key, json::Value& field) -> Result<void> {
    if ((key == "datatype" && type_) || (key == "shape" && shape_) || (key == "data" && has_data_)) {
      return invalid(R"("{}" is given twice)", key);
    }
    if (key == "name") {
      PORTICO_ASSIGN(name_, json::read_string(field, key));
    } else if (key == "datatype") {
      PORTICO_ASSIGN(type_, json::read_string(field, key).and_then(parse_datatype));
    } else if (key == "shape") {
      PORTICO_ASSIGN(shape_, json::read_shape(field));
    } else if (key == "data") {
      has_data_ = true;
      if (type_ && shape_) return read_data(field);
    } else if (key == "parameters") {
      return read_parameters(field, [this](const Parameter& parameter) { return apply(parameter); });
    } else {
      return json::skip(field);
    }
    return {};
  }

  auto apply(const Parameter& parameter) -> Result<void> {
    if (parameter.name != "binary_data_size") return place_.apply(parameter);
    PORTICO_ASSIGN(binary_size_, parameter_as_count(parameter));
    return {};
  }

  auto read_data(json::Value& data) -> Result<void> {
    PORTICO_ASSIGN(tensor_, json::read_tensor(data, *type_, *shape_, body_.json_size, body_.lease));
    return {};
  }

  auto finish(json::Object& object) -> Result<void> {
    if (!type_) return invalid(R"("datatype" is missing)");
    if (!shape_) return invalid(R"("shape" is missing)");
    if (has_data_ && binary_size_) return invalid(R"(it has both "data" and binary_data_size; give one of them)");
    if (place_.is_given()) return take_window();
    if (!has_data_) return take_binary();
    if (tensor_) return {};
    object.reset().value();  // The data came ahead of its type or shape.
    json::Value data = object.find_field("data");
    return read_data(data);
  }

  auto take_window() -> Result<void> {
    if (has_data_ || binary_size_) {
      return invalid("it has both {} and shared memory; give one of them",
                     has_data_ ? R"("data")" : "binary_data_size");
    }
    PORTICO_ASSIGN(Window window, place_.find(body_.regions));
    PORTICO_ASSIGN(tensor_, defer_input(*type_, *shape_, std::move(window), inference_));
    return {};
  }

  auto take_binary() -> Result<void> {
    Bytes& rest = body_.binary.view;
    if (!binary_size_) {
      PORTICO_ASSIGN(const std::size_t count, checked_element_count(*shape_));
      if (count > 0 && rest.empty()) return invalid(R"(it has neither "data" nor binary data after the JSON)");
      binary_size_ = *type_ == DType::bytes && count > 0 ? rest.size() : count * width_of(*type_);
    }
    if (*binary_size_ > rest.size()) {
      return invalid("it needs {} bytes of binary data, but {} remain after the {} bytes of JSON", *binary_size_,
                     rest.size(), body_.json_size);
    }
    PORTICO_ASSIGN(tensor_, Tensor::from_bytes(*type_, *shape_, body_.binary.share(take_up_to(rest, *binary_size_))));
    return {};
  }

  Body& body_;
  Inference& inference_;
  std::optional<std::string_view> name_;
  std::optional<DType> type_;
  std::optional<Shape> shape_;
  std::optional<std::size_t> binary_size_;
  WindowParameters place_;
  std::optional<Tensor> tensor_;
  bool has_data_ = false;
};

auto read_input(json::Value& value, Body& body, Inference& inference) -> Result<void> {
  PORTICO_ASSIGN(NamedTensor input, InputReader(body, inference).read(value));
  inference.request.inputs.push_back(std::move(input));
  return check_entry_count(inference.request.inputs.size(), "inputs");
}

auto read_request(json::Object& root, Body& body, Inference& inference) -> Result<void> {
  bool has_inputs = false;
  PORTICO_TRY(json::for_each_field(root, [&](std::string_view key, json::Value& field) -> Result<void> {
    if (key == "inputs") {
      has_inputs = true;
      return json::for_each_element(field, key, [&](json::Value& entry) { return read_input(entry, body, inference); });
    }
    if (key == "outputs") {
      return json::for_each_element(field, key,
                                    [&](json::Value& entry) { return read_output(entry, body.regions, inference); });
    }
    if (key == "id") return json::read_string(field, key).transform([&](auto id) { inference.form.id = id; });
    if (key != "parameters") return json::skip(field);
    return read_parameters(
        field, [&](Parameter parameter) { return apply_request_parameter(std::move(parameter), inference); });
  }));
  if (!has_inputs) return invalid(R"(the request has no "inputs", expected a list of name, shape, datatype and data)");
  if (body.binary.view.empty()) return {};
  return invalid("{} bytes of binary data are left over; check each input's binary_data_size", body.binary.view.size());
}

}  // namespace

auto decode_json(transport::Payload& payload, std::size_t json_size, const Regions& regions, Inference& inference)
    -> Result<void> {
  const SharedBytes bytes = std::move(payload.bytes);
  Body body{json_size, bytes.share(bytes.view.subspan(json_size)), payload.lease, regions};
  PORTICO_TRY(json::read_document(bytes.view.first(json_size),
                                  [&](json::Object& root) { return read_request(root, body, inference); }));
  if (json_size == bytes.view.size()) body.lease.force(body.lease.size() - json_size);  // The text is freed here.
  return {};
}

}  // namespace portico::kserve
