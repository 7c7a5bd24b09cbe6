#include "serving/validation.h"

#include <algorithm>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <absl/container/inlined_vector.h>

#include "base/text.h"

namespace portico {
namespace {

/// For each spec, the item that names it, or null.
template <class Item>
auto match_names(std::vector<Item>& items, std::span<const TensorSpec> specs, std::string_view kind)
    -> Result<absl::InlinedVector<Item*, 8>> {
  absl::InlinedVector<Item*, 8> matched(specs.size());
  for (Item& item : items) {
    const auto index = index_of(specs, item.name);
    if (!index) {
      return invalid("there is no {0} {1}; the {0}s are {2}", kind, quote(item.name),
                     quote_all(specs, &TensorSpec::name));
    }
    if (std::exchange(matched[*index], &item)) return invalid("{} {} is named twice", kind, quote(item.name));
  }
  return matched;
}

auto arrange_inputs(std::vector<NamedTensor>& inputs, std::span<const TensorSpec> specs) -> Result<void> {
  if (std::ranges::equal(inputs, specs, {}, &NamedTensor::name, &TensorSpec::name)) return {};

  PORTICO_ASSIGN(const auto matched, match_names(inputs, specs, "input"));
  std::vector<NamedTensor> ordered;
  ordered.reserve(inputs.size());
  for (std::size_t index = 0; index < specs.size(); ++index) {
    if (matched[index]) {
      ordered.push_back(std::move(*matched[index]));
    } else if (!specs[index].optional) {
      return invalid("input {} is missing, expected {}", quote(specs[index].name), describe(specs[index]));
    }
  }
  inputs = std::move(ordered);
  return {};
}

}  // namespace

auto arrange(Request& request, const Signature& signature) -> Result<void> {
  PORTICO_TRY(arrange_inputs(request.inputs, signature.inputs));
  if (!request.outputs.empty()) PORTICO_TRY(match_names(request.outputs, signature.outputs, "output"));
  return {};
}

auto check_input(const TensorSpec& spec, const Tensor& tensor) -> Result<void> {
  if (tensor.type != spec.type && !spec.any_type) {
    return invalid("input {} has data type {}, expected {}", quote(spec.name), name_of(tensor.type),
                   name_of(spec.type));
  }
  if (spec.accepts(tensor.shape)) return {};
  if (tensor.shape.size() != spec.shape->size()) {
    return invalid("input {} has shape {} of rank {}, expected {} of rank {}", quote(spec.name), describe(tensor.shape),
                   tensor.shape.size(), describe_shape(spec), spec.shape->size());
  }
  return invalid("input {} has shape {}, expected {}", quote(spec.name), describe(tensor.shape), describe_shape(spec));
}

auto check_rows(const TensorSpec& spec, const Tensor& tensor, const NamedTensor& first, std::int64_t max_rows)
    -> Result<void> {
  const auto rows_in = [](const Tensor& input) { return input.shape.empty() ? 1 : input.shape.front(); };
  const std::int64_t rows = rows_in(tensor);
  if (rows < 1 || rows > max_rows) {
    return invalid("input {} has {} rows, expected a batch size from 1 to {}", quote(spec.name), rows, max_rows);
  }
  if (rows == rows_in(first.tensor)) return {};
  return invalid("input {} has a batch size of {}, but input {} of {}; all inputs must have the same", quote(spec.name),
                 rows, quote(first.name), rows_in(first.tensor));
}

auto check_inheritance(const Request& request) -> Result<void> {
  constexpr std::size_t largest = 64UZ << 10;
  std::size_t size = request.id.size();
  for (const auto& [name, value] : request.parameters) {
    const auto* text = std::get_if<std::string>(&value);
    size += sizeof(Parameter) + name.size() + (text ? text->size() : 0);
  }
  if (size <= largest) return {};
  return fail(Errc::too_large,
              "the request's id and parameters take {} bytes, over the limit of {} where one request makes many calls; "
              "send large values as inputs",
              size, describe_size(largest));
}

}  // namespace portico
