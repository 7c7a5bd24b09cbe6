#include "serving/example.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <deque>
#include <ranges>
#include <utility>

#include <absl/strings/match.h>

#include "serving/pipeline_spec.h"
#include "serving/samples.h"
#include "serving/single_response.h"
#include "tensor/strings.h"

namespace portico {
namespace {

using namespace std::string_view_literals;
using Inputs = std::vector<ExampleInput>;
using Done = std::move_only_function<void(Result<Example>)>;

constexpr std::size_t most_elements_tried = 4UZ << 20;
constexpr std::size_t most_zeros_for_a_picture = 64;
constexpr std::chrono::seconds longest_wait{10};

/// A white PNG of 32 by 32 pixels.
constexpr std::string_view picture =
    "\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0 \0\0\0 \x01\0\0\0\0[\x01GY\0\0\0\x11IDATx\xda\x63\xfc\xcf\xc0\xc0\xc0\xc4\x30h"
    "\t\0\xb3\x01\x01?n@|\x96\0\0\0\0IEND\xae\x42`\x82"sv;

/// One way to fill what a signature leaves open.
struct Guess {
  bool encodes;             ///< Pictures and text go where they are taken in place of numbers.
  std::string_view string;  ///< For inputs of `bytes`. If it is empty, each one's name decides.
  std::int64_t size;        ///< Of free axes, other than the first.
};

auto string_for(const TensorSpec& input, const Guess& guess) -> std::string_view {
  if (!guess.string.empty()) return guess.string;
  const auto is_in_name = [&](std::string_view word) { return absl::StrContainsIgnoreCase(input.name, word); };
  return std::ranges::any_of(std::array{"image", "img", "photo", "picture"}, is_in_name) ? picture : example_text;
}

auto fill(const TensorSpec& input, const Guess& guess) -> ExampleInput {
  Shape shape = sample_shape(input, 1, guess.size);
  if (guess.encodes && input.also_takes == Encoded::text) return {input.name, DType::bytes, {shape[0]}, example_text};
  if (guess.encodes && input.also_takes == Encoded::images) {
    const bool is_fixed = input.shape && shape == sample_shape(input, 1, guess.size + 1);
    if (!is_fixed || checked_element_count(shape).value_or(0) > most_zeros_for_a_picture) {
      return {input.name, DType::bytes, {shape.size() == 4 ? shape[0] : 1}, picture};
    }
  }
  return {input.name, input.type, std::move(shape), input.type == DType::bytes ? string_for(input, guess) : ""};
}

auto is_small(const ExampleInput& input) -> bool {
  return checked_element_count(input.shape).value_or(most_elements_tried + 1) <= most_elements_tried;
}

/// The likeliest first.
auto candidates_for(const Signature& signature) -> std::deque<Inputs> {
  static constexpr std::array encodings{true, false};
  static constexpr std::array strings{""sv, example_text, picture, "0"sv};
  static constexpr std::array sizes{1, 32, 224};
  std::deque<Inputs> candidates;
  for (const auto [encodes, string, size] : std::views::cartesian_product(encodings, strings, sizes)) {
    Inputs inputs;
    for (const TensorSpec& input : signature.inputs) {
      if (!input.optional) inputs.push_back(fill(input, {encodes, string, size}));
    }
    if (std::ranges::all_of(inputs, is_small) && !std::ranges::contains(candidates, inputs)) {
      candidates.push_back(std::move(inputs));
    }
  }
  return candidates;
}

auto may_run_own_code(const ModelSpec& spec) -> bool;

auto may_run_own_code(const SharedPipeline& pipeline) -> bool {
  return std::ranges::any_of(pipeline.spec->steps, [](const StepSpec& step) {
    if (const auto* part = std::get_if<PartSpec>(&step.target)) return may_run_own_code(part->model);
    if (const auto* group = std::get_if<SharedPipeline>(&step.target)) return may_run_own_code(*group);
    return std::holds_alternative<ModelReference>(step.target);  // Any model may come to have that name.
  });
}

auto may_run_own_code(const ModelSpec& spec) -> bool {
  return spec.file.format == Format::python_model || spec.file.format == Format::servable_config ||
         std::ranges::any_of(spec.pipelines, [](const auto& named) { return may_run_own_code(named.second); });
}

void try_in_turn(const ModelHandle& model, std::deque<Inputs> candidates, Done done) {
  if (candidates.empty()) {
    done(fail(Errc::not_found, "the model refuses zeros"));
    return;
  }
  Request request{.deadline = deadline_in(longest_wait)};
  for (const ExampleInput& input : candidates.front()) request.inputs.push_back({input.name, input.tensor()});
  auto go_on = [model, rest = std::move(candidates), done = std::move(done)](const Result<Response>& answer) mutable {
    if (answer) {
      done(Example{.inputs = std::move(rest.front()), .is_tried = true});
    } else if (const Errc code = answer.error().code; code == Errc::unavailable || code == Errc::deadline_exceeded) {
      done(fail(Errc::unavailable, "the model is busy"));
    } else {
      rest.pop_front();
      try_in_turn(model, std::move(rest), std::move(done));
    }
  };
  model->probe(std::move(request), single_response(std::move(go_on)));
}

}  // namespace

auto ExampleInput::tensor() const -> Tensor {
  if (type != DType::bytes) return zero_tensor(type, shape);
  return make_string_tensor(shape, std::vector(element_count(shape), element));
}

auto Example::element_count() const -> std::size_t {
  std::size_t count = 0;
  for (const ExampleInput& input : inputs) count += portico::element_count(input.shape);
  return count;
}

void find_example(const ModelHandle& model, Done done) {
  std::deque<Inputs> candidates = candidates_for(model->default_signature());
  if (!candidates.empty() && may_run_own_code(model->spec)) {
    done(Example{.inputs = std::move(candidates.front())});
  } else {
    try_in_turn(model, std::move(candidates), std::move(done));
  }
}

}  // namespace portico
