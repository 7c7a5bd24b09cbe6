#include <algorithm>
#include <ranges>
#include <utility>

#include "base/text.h"
#include "media/ranking.h"
#include "protocols/kserve/rest_codec.h"
#include "protocols/kserve/rest_files.h"
#include "protocols/kserve/rest_json.h"

namespace portico::kserve {
namespace {

auto json_size_of(const transport::HttpRequest& request) -> Result<std::size_t> {
  const std::size_t body_size = request.body.bytes.view.size();
  const auto declared = request.head.headers.find(json_size_header);
  if (!declared && body_size == 0) return invalid(R"(the body is empty, expected a picture or JSON with "inputs")");
  if (!declared) return body_size;
  if (const auto size = parse_number<std::size_t>(*declared); size && *size <= body_size) return *size;
  return invalid("Inference-Header-Content-Length is {}, expected a number from 0 to the body's {} bytes",
                 quote(*declared), body_size);
}

auto decode_body(transport::HttpRequest& request, const Regions& regions, Inference& inference) -> Result<void> {
  const Signature& signature = inference.model->default_signature();
  if (!request.head.headers.find(json_size_header) && holds_files(request)) {
    PORTICO_ASSIGN(inference.request.inputs, read_files(request, signature));
    if (const auto& inputs = inference.request.inputs; inputs.size() == 1)
      inference.form.files = inputs[0].tensor.count();
    return {};
  }
  PORTICO_ASSIGN(const std::size_t json_size, json_size_of(request));
  if (json_size > 0) return decode_json(request.body, json_size, regions, inference);

  inference.form.binary = true;
  PORTICO_ASSIGN(inference.request.inputs.emplace_back(), read_bare_tensor(std::move(request.body.bytes), signature));
  return {};
}

/// The one output with labels, or else the one that can hold scores.
auto usual_scores(const Signature& signature) -> Result<const TensorSpec*> {
  const auto only = [&](auto is_candidate) -> const TensorSpec* {
    auto candidates = signature.outputs | std::views::filter(is_candidate);
    return std::ranges::distance(candidates) == 1 ? &candidates.front() : nullptr;
  };
  if (const auto* labelled = only([](const TensorSpec& output) { return !output.labels.empty(); })) return labelled;
  if (const auto* scores = only([](const TensorSpec& output) { return class_count(output).has_value(); }))
    return scores;
  if (signature.outputs.size() == 1) return &signature.outputs.front();
  return invalid("?top needs one output to rank; add &output=NAME, one of {}",
                 quote_all(signature.outputs, &TensorSpec::name));
}

/// `?output=NAME` and `?top=K` both narrow the inference to one output.
auto apply_query(const transport::RequestHead& head, Inference& inference) -> Result<void> {
  std::vector<WantedOutput>& outputs = inference.request.outputs;
  auto name = head.query("output");
  const auto top = head.query("top");
  if ((name || top) && inference.form.uses_shared_memory()) {
    return invalid("the request has both ?{} and an output in shared memory; give one of them",
                   name ? "output" : "top");
  }
  if (name) {
    outputs = {{.name = *std::move(name)}};
    inference.form.outputs = {{}};
  }
  if (!top) return {};
  inference.form.top = parse_number<std::size_t>(*top).value_or(0);
  if (inference.form.top == 0) return invalid("?top is {}, expected a number of classes, 1 or more", quote(*top));
  if (outputs.size() > 1) return invalid("?top ranks one output, but the request asks for {}", outputs.size());

  if (outputs.empty()) {
    PORTICO_ASSIGN(const TensorSpec* scores, usual_scores(inference.model->default_signature()));
    outputs = {{.name = scores->name}};
  }
  inference.form.outputs = {{}};
  return {};
}

}  // namespace

auto is_quick_to_decode(const transport::HttpRequest& request) -> bool {
  const std::size_t size = request.body.bytes.view.size();
  return size <= largest_decoded_on_loop ||
         (size <= largest_checked_on_loop && json_size_of(request).value_or(0) <= largest_decoded_on_loop);
}

auto decode_rest(transport::HttpRequest& request, const Regions& regions, Inference& inference) -> Result<void> {
  PORTICO_TRY(decode_body(request, regions, inference));
  PORTICO_TRY(apply_query(request.head, inference));
  return check_form(inference);
}

}  // namespace portico::kserve
