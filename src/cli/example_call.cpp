#include "cli/example_call.h"

#include <algorithm>
#include <format>
#include <future>
#include <optional>
#include <utility>
#include <vector>

#include <absl/strings/str_replace.h>

#include "base/text.h"
#include "client/url.h"
#include "serving/single_response.h"
#include "tensor/json_writer.h"
#include "tensor/strings.h"

namespace portico::cli {
namespace {

using Inputs = std::vector<NamedTensor>;

constexpr std::size_t most_elements_spelled_out = 64;
constexpr std::size_t most_elements_tried = 4UZ << 20;

/// Zero bytes are zeros, falses and empty strings alike. Free sizes are `size`, but 1 on axis 0.
auto zeros(const Signature& signature, std::int64_t size) -> std::optional<Inputs> {
  Inputs inputs;
  for (const TensorSpec& spec : signature.inputs) {
    if (spec.optional) continue;
    Shape shape = spec.shape.value_or(Shape{any_size});
    if (!shape.empty() && shape[0] == any_size) shape[0] = 1;
    std::ranges::replace(shape, any_size, size);
    const auto count = checked_element_count(shape);
    if (!count || *count > most_elements_tried) return std::nullopt;
    Buffer data = Buffer::allocate(*count * (spec.type == DType::bytes ? string_prefix_size : width_of(spec.type)));
    std::ranges::fill(data.view, std::byte{});
    inputs.push_back({spec.name, {spec.type, std::move(shape), std::move(data).freeze()}});
  }
  return inputs;
}

/// A user's own code, which a pipeline may call too, must not see requests that nobody sent.
auto may_be_tried(Format format) -> bool {
  return format != Format::python_model && format != Format::servable_config && format != Format::pipeline;
}

auto is_answered(const ModelVersion& model, const Inputs& inputs) -> bool {
  std::promise<bool> promise;
  auto answered = promise.get_future();
  model.probe({.inputs = inputs}, single_response([promise = std::move(promise)](const auto& answer) mutable {
                promise.set_value(answer.has_value());
              }));
  return answered.get();
}

auto request_json(const Inputs& inputs, bool is_binary) -> std::string {
  std::string text = R"({"inputs":[)";
  for (const auto& [name, tensor] : inputs) {
    text += text.ends_with('[') ? R"({"name":)" : R"(,{"name":)";
    append_json_string(text, name);
    text += std::format(R"(,"datatype":"{}","shape":)", name_of(tensor.type));
    json::append_shape(text, tensor.shape);
    if (is_binary) {
      text += std::format(R"(,"parameters":{{"binary_data_size":{}}}}})", tensor.data.view.size());
      continue;
    }
    std::string elements;
    json::append_elements(elements, tensor);
    text += std::format(R"(,"data":{}}})", absl::StrReplaceAll(elements, {{"0.0", "0"}}));
  }
  return text + "]}";
}

auto shell_quote(std::string_view text) -> std::string {
  return std::format("'{}'", absl::StrReplaceAll(text, {{"'", R"('\'')"}}));
}

auto curl(const Inputs& inputs, const std::string& url) -> std::string {
  std::size_t elements = 0;
  std::size_t bytes = 0;
  for (const NamedTensor& input : inputs) {
    elements += input.tensor.count();
    bytes += input.tensor.data.view.size();
  }
  if (elements <= most_elements_spelled_out) {
    return std::format("curl {} -d {}", url, shell_quote(request_json(inputs, false)));
  }
  const std::string json = request_json(inputs, true);
  return std::format(
      "{{ printf %s {}; head -c {} /dev/zero; }} | curl {} -H 'Inference-Header-Content-Length: {}' --data-binary @-",
      shell_quote(json), bytes, url, json.size());
}

}  // namespace

auto example_call(const ModelVersion& model, std::string_view base_url) -> std::string {
  const auto url = [&](std::string_view action) {
    const std::string text = std::format("{}/v2/models/{}{}", base_url, client::url_encode(model.spec.name), action);
    return text.contains('[') ? shell_quote(text) : text;  // A shell would read an IPv6 address as a pattern.
  };
  if (!may_be_tried(model.spec.file.format)) return "curl " + url("");
  for (const std::int64_t size : {1, 32, 224}) {
    const auto inputs = zeros(model.default_signature(), size);
    if (inputs && is_answered(model, *inputs)) return curl(*inputs, url("/infer"));
  }
  return "curl " + url("");
}

}  // namespace portico::cli
