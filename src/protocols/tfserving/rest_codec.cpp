#include "protocols/tfserving/rest_codec.h"

#include <algorithm>
#include <cstdint>
#include <format>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "base/text.h"
#include "protocols/tfserving/named_values.h"
#include "tensor/json_element_reader.h"
#include "tensor/nested_json_writer.h"

namespace portico::tfserving {
namespace {

using Inputs = std::vector<NamedTensor>;
using Specs = std::span<const TensorSpec>;

auto key_of(Layout layout) -> std::string_view { return layout == Layout::rows ? "instances" : "inputs"; }

auto has_names(json::Value& value, Specs specs) -> bool {
  return json::is_a(value, simdjson::ondemand::json_type::object) &&
         (!json::looks_like_base64(value) || index_of(specs, "b64").has_value());
}

/// The input that values with no name are for.
auto only_input(Specs specs) -> Result<const TensorSpec*> {
  if (specs.size() == 1) return &specs.front();
  if (std::ranges::count(specs, false, &TensorSpec::optional) == 1) {
    return &*std::ranges::find(specs, false, &TensorSpec::optional);
  }
  return invalid("expected an object with a key for each input; the inputs are {}",
                 quote_all(specs, &TensorSpec::name));
}

auto about_input(const TensorSpec& input, const Error& error) -> Failure {
  return Failure{error.within("input " + quote(input.name))};
}

/// Takes instances that are all objects, or all bare values, as the first is.
class Instances {
 public:
  Instances(Specs specs, Lease& lease) : specs_{specs}, lease_{lease} {}

  auto add(json::Value& instance) -> Result<void> {
    if (!named_ && !bare_) PORTICO_TRY(begin(instance));
    if (named_) return named_->add(instance);
    if (const auto added = bare_->add(instance); !added) return about_input(*bare_input_, added.error());
    return {};
  }

  auto finish() && -> Result<Inputs> {
    if (named_) return std::move(*named_).finish(NamedValues::Objects::one_per_row);
    if (!bare_) return invalid(R"("instances" is empty; give at least one)");
    Inputs inputs;
    inputs.push_back(fit_to(*bare_input_, std::move(*bare_).finish()));
    return inputs;
  }

 private:
  auto begin(json::Value& first) -> Result<void> {
    if (has_names(first, specs_)) {
      named_.emplace(specs_, lease_);
    } else {
      PORTICO_ASSIGN(bare_input_, only_input(specs_));
      bare_.emplace(type_rule_for(*bare_input_), lease_);
    }
    return {};
  }

  Specs specs_;
  Lease& lease_;
  std::optional<NamedValues> named_;
  std::optional<json::RowStack> bare_;
  const TensorSpec* bare_input_ = nullptr;
};

auto read_rows(json::Value& list, Specs specs, Lease& lease) -> Result<Inputs> {
  PORTICO_ASSIGN(json::Array array, json::read_array(list, R"("instances")"));
  Instances instances{specs, lease};
  for (std::size_t index = 0; json::Value instance : array) {
    const auto added = instances.add(instance);
    if (!added) return Failure{added.error().within(std::format("instance {}", index))};
    ++index;
  }
  return std::move(instances).finish();
}

auto read_columns(json::Value& value, Specs specs, Lease& lease) -> Result<Inputs> {
  if (has_names(value, specs)) {
    NamedValues named{specs, lease};
    PORTICO_TRY(named.add(value));
    return std::move(named).finish(NamedValues::Objects::one_for_all);
  }
  PORTICO_ASSIGN(const TensorSpec* input, only_input(specs));
  auto tensor = json::read_nested(value, type_rule_for(*input), lease);
  if (!tensor) return about_input(*input, tensor.error());
  Inputs inputs;
  inputs.push_back(fit_to(*input, *std::move(tensor)));
  return inputs;
}

/// Reads a body, whose keys may come in any order.
class BodyReader {
 public:
  BodyReader(Prediction& prediction, Lease& lease) : prediction_{prediction}, lease_{lease} {}

  auto layout() const -> Layout { return *layout_; }

  auto read(json::Object& root) -> Result<void> {
    PORTICO_TRY(json::for_each_field(root, [this](auto key, auto& field) { return read_field(key, field); }));
    if (!layout_) return invalid(R"(the request has neither "instances", a list of rows, nor "inputs")");
    if (has_read_tensors_) return {};
    root.reset().value();
    // The parser has room to unescape each string only once.
    for (simdjson::ondemand::field field : root) {
      if (!has_read_tensors_ && field.escaped_key() == key_of(*layout_)) PORTICO_TRY(read_tensors(field.value()));
    }
    if (has_read_tensors_) return {};
    return invalid(R"(the key "{}" is spelt with escapes; write it plainly)", key_of(*layout_));
  }

 private:
  auto read_field(std::string_view key, json::Value& field) -> Result<void> {
    if (key == "signature_name") {
      if (std::exchange(has_signature_, true)) return invalid(R"("signature_name" is given twice)");
      PORTICO_ASSIGN(const std::string_view name, json::read_string(field, R"("signature_name")"));
      return prediction_.choose_signature(name);
    }
    if (key != key_of(Layout::rows) && key != key_of(Layout::columns)) return json::skip(field);
    if (layout_) return invalid(R"(the request has more than one of "instances" and "inputs"; give one)");
    layout_ = key == key_of(Layout::rows) ? Layout::rows : Layout::columns;
    // The data types depend on the signature, which may be named later.
    if (!has_signature_ && prediction_.model->servables.size() > 1) return {};
    return read_tensors(field);
  }

  auto read_tensors(json::Value& value) -> Result<void> {
    has_read_tensors_ = true;
    if (!has_signature_) PORTICO_TRY(prediction_.choose_signature(""));
    const auto read_all = layout_ == Layout::rows ? read_rows : read_columns;
    PORTICO_ASSIGN(prediction_.request.inputs, read_all(value, prediction_.signature->inputs, lease_));
    for (const NamedTensor& input : prediction_.request.inputs) PORTICO_TRY(checked_element_count(input.tensor.shape));
    return {};
  }

  Prediction& prediction_;
  Lease& lease_;
  std::optional<Layout> layout_;
  bool has_signature_ = false;
  bool has_read_tensors_ = false;
};

auto style_of(const NamedTensor& output) -> json::BytesAs {
  return output.name.ends_with("_bytes") ? json::BytesAs::base64 : json::BytesAs::text_if_utf8;
}

/// An object with the next block of each output, whose shape lacks the first `skipped` axes.
void append_object(std::string& text, std::span<const NamedTensor> outputs, std::span<Bytes> rests,
                   std::size_t skipped) {
  text += '{';
  for (std::size_t index = 0; const NamedTensor& output : outputs) {
    if (index > 0) text += ',';
    append_json_string(text, output.name);
    text += ':';
    const ShapeView shape = ShapeView{output.tensor.shape}.subspan(skipped);
    json::append_nested(text, output.tensor.type, shape, rests[index++], style_of(output));
  }
  text += '}';
}

auto check_rows(std::span<const NamedTensor> outputs) -> Result<void> {
  for (const auto& [name, tensor] : outputs) {
    if (!tensor.shape.empty() && tensor.shape.front() == outputs.front().tensor.shape.front()) continue;
    return invalid(R"(output {} has shape {}, so the outputs cannot be cut into rows; send "inputs", not "instances")",
                   quote(name), describe(tensor.shape));
  }
  return {};
}

void append_named(std::string& text, std::span<const NamedTensor> outputs, Layout layout) {
  std::vector<Bytes> rests;
  rests.reserve(outputs.size());
  for (const NamedTensor& output : outputs) rests.push_back(output.tensor.data.view);
  if (layout == Layout::columns) {
    append_object(text, outputs, rests, 0);
    return;
  }
  text += '[';
  for (std::int64_t row = 0; !outputs.empty() && row < outputs.front().tensor.shape.front(); ++row) {
    if (row > 0) text += ',';
    append_object(text, outputs, rests, 1);
  }
  text += ']';
}

}  // namespace

auto decode_rest(transport::Payload& body, Prediction& prediction) -> Result<Layout> {
  const SharedBytes text = std::move(body.bytes);
  BodyReader reader{prediction, body.lease};
  PORTICO_TRY(json::read_document(text.view, [&](json::Object& root) { return reader.read(root); }));
  body.lease.force(body.lease.size() - text.view.size());
  return reader.layout();
}

auto encode_rest(const Response& response, const Signature& signature, Layout layout) -> Result<std::string> {
  constexpr std::size_t usual_size = 256;
  if (layout == Layout::rows) PORTICO_TRY(check_rows(response.outputs));
  std::string text;
  text.reserve(usual_size);
  text += layout == Layout::rows ? R"({"predictions":)" : R"({"outputs":)";
  // A Python model may give just one of its several outputs, which then needs its name.
  if (response.outputs.size() == 1 && signature.outputs.size() <= 1) {
    json::append_nested(text, response.outputs.front().tensor, style_of(response.outputs.front()));
  } else {
    append_named(text, response.outputs, layout);
  }
  text += '}';
  return text;
}

}  // namespace portico::tfserving
