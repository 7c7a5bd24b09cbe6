#include "protocols/openapi/example_bodies.h"

#include <ranges>
#include <utility>

#include <absl/strings/escaping.h>
#include <boost/json/value.hpp>

#include "base/text.h"

namespace portico::openapi {
namespace {

using boost::json::array;
using boost::json::object;
using Json = boost::json::value;

auto element_of(const ExampleInput& input) -> Json {
  if (input.type == DType::boolean) return false;
  if (input.type != DType::bytes) return 0;
  if (is_utf8(input.element)) return boost::json::string{input.element};
  return object{{"b64", absl::Base64Escape(input.element)}};
}

}  // namespace

auto infer_body(const Example& example, Zeros zeros) -> object {
  array inputs;
  for (const ExampleInput& input : example.inputs) {
    object entry{{"name", as_utf8(input.name)},
                 {"datatype", name_of(input.type)},
                 {"shape", array(input.shape.begin(), input.shape.end())}};
    const std::size_t count = element_count(input.shape);
    if (zeros == Zeros::binary && input.type != DType::bytes) {
      entry["parameters"] = object{{"binary_data_size", count * width_of(input.type)}};
    } else {
      entry["data"] = array(count, element_of(input));
    }
    inputs.push_back(std::move(entry));
  }
  return {{"inputs", std::move(inputs)}};
}

auto predict_body(const Example& example) -> object {
  object inputs;
  for (const ExampleInput& input : example.inputs) {
    Json nested = element_of(input);
    for (const std::int64_t size : std::views::reverse(input.shape)) nested = array(size, nested);
    inputs[as_utf8(input.name)] = std::move(nested);
  }
  return {{"inputs", std::move(inputs)}};
}

auto embeddings_body(std::string_view model) -> object { return {{"model", as_utf8(model)}, {"input", example_text}}; }

auto rerank_body(std::string_view model) -> object {
  return {{"model", as_utf8(model)},
          {"query", "Where is Oslo?"},
          {"documents", array{"Bread needs flour.", "Oslo is in Norway."}}};
}

}  // namespace portico::openapi
