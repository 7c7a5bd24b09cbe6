#include "tuning/workload.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "base/text.h"
#include "serving/samples.h"
#include "tensor/json_writer.h"
#include "tensor/rows.h"

namespace portico::tuning {
namespace {

using client::TensorMetadata;

constexpr std::size_t most_made_up_bytes = 1UZ << 30;
constexpr int other_draws = 3;

auto fits(const Shape& shape, const TensorMetadata& input) -> bool {
  return std::ranges::equal(shape, input.shape, [](auto size, auto own) { return own == any_size || own == size; });
}

auto check_wanted(const WantedShape& wanted, const Workload& workload, std::span<const TensorMetadata> inputs)
    -> Result<void> {
  if (wanted.input.empty()) {
    if (!workload.given.empty()) return invalid("beside given inputs, --shape must name the one to make up");
    if (std::ranges::any_of(inputs, std::bind_front(fits, wanted.shape))) return {};
    std::string shapes;
    for (const auto& input : inputs) absl::StrAppend(&shapes, "; ", quote(input.name), " is ", describe(input.shape));
    return invalid("--shape {} fits no input{}", describe(wanted.shape), shapes);
  }
  if (!std::ranges::contains(inputs, wanted.input, &TensorMetadata::name)) {
    return invalid("--shape names the input {}, but the model's are {}", quote(wanted.input),
                   quote_all(inputs, &TensorMetadata::name));
  }
  if (std::ranges::contains(workload.given, wanted.input, &NamedTensor::name)) {
    return invalid("input {} has both a value and a --shape; give one", quote(wanted.input));
  }
  return {};
}

/// A shape that names its input is not checked, since metadata cannot say that a rank is free.
auto shape_for(const TensorMetadata& input, std::span<const WantedShape> shapes) -> Result<Shape> {
  const auto named = std::ranges::find(shapes, input.name, &WantedShape::input);
  if (named != shapes.end()) return named->shape;
  for (const WantedShape& wanted : shapes) {
    if (wanted.input.empty() && fits(wanted.shape, input)) return wanted.shape;
  }
  Shape shape = input.shape;
  if (!shape.empty() && shape.front() == any_size) shape.front() = 1;
  if (!std::ranges::contains(shape, any_size)) return shape;
  return invalid("input {} is {}, and its free sizes decide the speed; give a value, or --shape [NAME=]SIZE,SIZE...",
                 quote(input.name), describe(input.shape));
}

auto as_json(std::span<const NamedTensor> inputs) -> std::string {
  std::string text = R"({"inputs":[)";
  for (const auto& [name, tensor] : inputs) {
    text += text.ends_with('[') ? R"({"name":)" : R"(,{"name":)";
    append_json_string(text, name);
    absl::StrAppend(&text, R"(,"datatype":")", name_of(tensor.type), R"(","shape":)");
    json::append_shape(text, tensor.shape);
    text += R"(,"data":)";
    json::append_elements(text, tensor);
    text += '}';
  }
  return text + "]}";
}

}  // namespace

auto parse_shape(std::string_view text) -> Result<WantedShape> {
  const std::size_t sizes = text.rfind('=') + 1;
  WantedShape wanted{.input = std::string{text.substr(0, std::max(sizes, 1UZ) - 1)}};
  for (const std::string_view word : absl::StrSplit(text.substr(sizes), absl::ByAnyChar(",x []"), absl::SkipEmpty())) {
    wanted.shape.push_back(parse_number<std::int64_t>(word).value_or(0));
  }
  if (wanted.shape.empty() || std::ranges::min(wanted.shape) < 1) {
    return invalid("expected positive sizes, as in 1,3,224,224 or pixels=1,3,224,224; got {}", quote(text));
  }
  return wanted;
}

auto Workload::tensors() const -> std::vector<NamedTensor> {
  std::vector<NamedTensor> all = given;
  all.append_range(made_up);
  return all;
}

auto Workload::request(Encoding encoding) const -> client::Body {
  if (!written && encoding == Encoding::binary) return client::encode_request({tensors()});
  std::string text = written ? *written : as_json(tensors());
  const std::size_t size = text.size();
  return {std::move(text), size};
}

auto Workload::redraws() const -> std::vector<Workload> {
  std::vector<Workload> others;
  Workload other = *this;
  SampleValues values;
  for (int draw = 0; draw <= other_draws && !made_up.empty(); ++draw) {
    for (auto& [name, tensor] : other.made_up) tensor = values.draw(tensor.type, tensor.shape);
    if (draw > 0) others.push_back(other);  // The first draw is this workload's own.
  }
  return others;
}

auto Workload::followed_by(const Workload& other) const -> client::Body {
  std::vector<NamedTensor> doubled = tensors();
  for (auto&& [first, second] : std::views::zip(doubled, other.tensors())) {
    if (first.tensor.shape.empty()) continue;
    first.tensor = join_rows(std::array<const Tensor*, 2>{&first.tensor, &second.tensor});
  }
  return client::encode_request({std::move(doubled)});
}

auto Workload::describe() const -> std::string {
  if (written) return "the request as written";
  std::string text;
  for (std::size_t index = 0; const auto& [name, tensor] : tensors()) {
    absl::StrAppend(&text, text.empty() ? "" : "; ", name, ": ", name_of(tensor.type), " ",
                    portico::describe(tensor.shape), index++ < given.size() ? "" : ", made up");
  }
  return text.empty() ? "no inputs" : text;
}

auto Workload::explain(const Error& refusal) const -> Error {
  const bool may_be_values = refusal.code == Errc::invalid_argument || refusal.code == Errc::internal;
  if (made_up.empty() || !may_be_values) return refusal;
  return refusal.within("made-up inputs were refused, so give real ones after the source");
}

auto make_up_inputs(Workload workload, std::span<const TensorMetadata> inputs, std::span<const WantedShape> shapes)
    -> Result<Workload> {
  if (workload.written) {
    if (!shapes.empty()) return invalid("a whole request has its own shapes; leave out --shape");
    return workload;
  }
  if (inputs.empty() && workload.given.empty()) {
    return invalid("the model's metadata lists no inputs; give a whole request, as a .json file");
  }
  for (const WantedShape& wanted : shapes) PORTICO_TRY(check_wanted(wanted, workload, inputs));

  SampleValues values;
  std::size_t room = most_made_up_bytes;
  for (const TensorMetadata& input : inputs) {
    if (!workload.given.empty() && !std::ranges::contains(shapes, input.name, &WantedShape::input)) continue;
    PORTICO_ASSIGN(Shape shape, shape_for(input, shapes));
    const auto count = checked_element_count(shape);
    if (!count) return Failure{count.error().within("input " + quote(input.name))};
    if (*count > room / size_of_zero(input.type)) {
      return fail(Errc::too_large, "with {} as {}, made-up inputs are over the limit of {}; give a smaller --shape",
                  quote(input.name), describe(shape), describe_size(most_made_up_bytes));
    }
    room -= *count * size_of_zero(input.type);
    workload.made_up.push_back({input.name, values.draw(input.type, std::move(shape))});
  }
  return workload;
}

}  // namespace portico::tuning
