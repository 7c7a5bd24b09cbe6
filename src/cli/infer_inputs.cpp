#include "cli/infer_inputs.h"

#include <algorithm>
#include <format>
#include <utility>

#include <absl/strings/ascii.h>

#include "base/text.h"
#include "cli/infer_value.h"
#include "serving/text_names.h"
#include "tensor/rows.h"

namespace portico::cli {
namespace {

using client::TensorMetadata;
using Metadata = std::span<const TensorMetadata>;

struct Argument {
  const TensorMetadata* input = nullptr;  ///< Null until it is known.
  std::string_view text;
  InferValue value;
};

auto about(std::string_view argument, const Error& error) -> Failure { return Failure{error.within(quote(argument))}; }

auto split(std::string_view text, Metadata inputs) -> Result<Argument> {
  if (!text.contains('=') || is_path(text)) return Argument{.text = text};
  for (const TensorMetadata& input : inputs) {
    if (text.starts_with(input.name + '=')) return Argument{&input, text.substr(input.name.size() + 1)};
  }
  const std::string_view name = text.substr(0, text.find('='));
  const auto is_letter = [](char letter) { return absl::ascii_isalnum(letter) || letter == '_'; };
  if (name.empty() || !std::ranges::all_of(name, is_letter)) return Argument{.text = text};
  return fail(Errc::not_found, "the model has no input {}, only {}. If the = belongs to the value, put NAME= before it",
              quote(name), quote_all(inputs, &TensorMetadata::name));
}

auto load(std::string_view text, Metadata inputs) -> Result<Argument> {
  PORTICO_ASSIGN(Argument argument, split(text, inputs));
  auto value = load_value(argument.text);
  if (!value) return about(argument.text, value.error());
  argument.value = *std::move(value);
  return argument;
}

/// Values without a name go to the model's only input, or to the only one that no argument names.
auto assign_unnamed(std::span<Argument> arguments, Metadata inputs) -> Result<void> {
  std::vector<const TensorMetadata*> open;
  for (const TensorMetadata& input : inputs) {
    if (inputs.size() == 1 || !std::ranges::contains(arguments, &input, &Argument::input)) open.push_back(&input);
  }
  // Metadata does not say that the second text of a pair is optional.
  if (open.size() == 2 && open.back()->name == text_names::text_pair) open.pop_back();
  for (Argument& argument : arguments) {
    if (argument.input) continue;
    if (open.size() != 1) {
      return invalid("{}: write NAME=VALUE to say which input it is for; the model has {}", quote(argument.text),
                     quote_all(inputs, &TensorMetadata::name));
    }
    argument.input = open.front();
  }
  return {};
}

/// More are the elements of a long vector, whose names would outweigh it many times.
constexpr std::int64_t most_named_rows = 1 << 16;

void name_rows(std::string_view argument, const Tensor& tensor, std::vector<std::string>& names) {
  constexpr std::size_t longest = 120;
  const std::string name =
      argument.size() > longest ? std::format("{:.{}}...", argument, longest) : std::string{argument};
  const std::int64_t rows = tensor.shape.empty() || tensor.count() == 0 ? 0 : tensor.shape.front();
  if (rows > most_named_rows) return;
  for (std::int64_t row = 0; row < rows; ++row)
    names.push_back(rows == 1 ? name : std::format("{}, row {}", name, row));
}

auto join(std::span<const Tensor> parts, const TensorMetadata& input) -> Result<Tensor> {
  const Tensor& first = parts.front();
  if (parts.size() == 1) return first;
  std::vector<const Tensor*> rows;
  for (const Tensor& part : parts) {
    if (part.shape.empty()) return invalid("input {} takes one value, but got {}", quote(input.name), parts.size());
    if (!have_like_rows(first, part)) {
      return invalid("the values for input {} make no batch: one is {} {} and another {} {}", quote(input.name),
                     name_of(first.type), describe(first.shape), name_of(part.type), describe(part.shape));
    }
    rows.push_back(&part);
  }
  return join_rows(rows);
}

auto gather(std::span<const Argument> arguments, Metadata inputs) -> Result<InferInputs> {
  InferInputs gathered;
  for (const TensorMetadata& input : inputs) {
    std::vector<Tensor> parts;
    for (const Argument& argument : arguments) {
      if (argument.input != &input) continue;
      auto tensor = to_tensor(argument.value, input);
      if (!tensor) return about(argument.text, tensor.error());
      name_rows(argument.text, *tensor, gathered.row_names);
      parts.push_back(*std::move(tensor));
    }
    if (parts.empty()) continue;  // Only the server knows whether it is optional.
    PORTICO_ASSIGN(Tensor batch, join(parts, input));
    if (!batch.shape.empty() && std::ssize(gathered.row_names) != batch.shape.front()) gathered.row_names.clear();
    gathered.tensors.push_back({input.name, std::move(batch)});
  }
  if (gathered.tensors.size() != 1) gathered.row_names.clear();
  return gathered;
}

}  // namespace

auto read_inputs(std::span<const std::string> arguments, Metadata inputs) -> Result<InferInputs> {
  std::vector<Argument> loaded;
  for (const std::string& text : arguments) {
    PORTICO_ASSIGN(Argument argument, load(text, inputs));
    if (argument.value.kind == InferValue::Kind::request) {
      if (arguments.size() == 1 && !argument.input) return InferInputs{.request = std::move(argument.value.content)};
      return invalid("{} is a whole request, so give it alone and without a name", quote(argument.text));
    }
    loaded.push_back(std::move(argument));
  }
  PORTICO_TRY(assign_unnamed(loaded, inputs));
  return gather(loaded, inputs);
}

}  // namespace portico::cli
