#include "serving/completion.h"

#include <algorithm>
#include <format>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

#include "base/text.h"

namespace portico {
namespace {

using Rows = Completion::Rows;

auto has_free_rows(const TensorSpec& tensor) -> bool {
  return tensor.shape && !tensor.shape->empty() && tensor.shape->front() == any_size && tensor.range_of(0).contains(1);
}

/// Clients cannot make an input whose only axis is that of rows.
auto shows_rows(const Signature& native) -> bool {
  const auto takes_rows = [](const TensorSpec& input) { return has_free_rows(input) && input.shape->size() > 1; };
  const auto gives_rows = [](const TensorSpec& output) { return !output.shape || has_free_rows(output); };
  return !native.inputs.empty() && std::ranges::all_of(native.inputs, takes_rows) &&
         std::ranges::all_of(native.outputs, gives_rows);
}

/// A shape with as many axes as the model's is whole already.
auto leaves_room_for_rows(std::span<const DeclaredTensor> declared, std::span<const TensorSpec> native) -> bool {
  return std::ranges::all_of(declared, [&](const DeclaredTensor& tensor) {
    const auto& shape = tensor.model_shape ? tensor.model_shape : tensor.shape;
    const auto position = index_of(native, tensor.name);
    if (!shape || !position) return true;
    const auto& whole = native[*position].shape;
    return whole && whole->size() == shape->size() + 1;
  });
}

auto finds_rows(const DeclaredInterface& declared, const Signature& native) -> bool {
  const auto has_rows = [&](const TensorSpec& tensor) {
    return tensor.optional ||
           (has_free_rows(tensor) && (declared.completion.rows == Rows::if_free || tensor.layout.starts_with('N')));
  };
  return declared.completion.rows != Rows::no && std::ranges::all_of(native.inputs, has_rows) &&
         std::ranges::all_of(native.outputs, has_rows) && leaves_room_for_rows(declared.inputs, native.inputs) &&
         leaves_room_for_rows(declared.outputs, native.outputs);
}

void add_row_axis(ModelSpec& spec) {
  for (auto* side : {&spec.declared.inputs, &spec.declared.outputs}) {
    for (DeclaredTensor& tensor : *side) {
      if (tensor.shape) tensor.shape->insert(tensor.shape->begin(), any_size);
      if (tensor.model_shape) tensor.model_shape->insert(tensor.model_shape->begin(), any_size);
    }
  }
  for (WarmUp& warm_up : spec.warm_ups) {
    if (warm_up.open_rows == 0) continue;
    for (WarmUpInput& input : std::views::values(warm_up.inputs)) {
      input.shape.insert(input.shape.begin(), warm_up.open_rows);
    }
  }
}

/// Optional inputs that cannot have rows, such as weights that may be overridden, are left out.
void list_tensors(std::vector<DeclaredTensor>& declared, std::span<const TensorSpec> native, bool has_rows) {
  if (!declared.empty()) return;
  for (const TensorSpec& tensor : native) {
    if (has_rows && tensor.optional && !has_free_rows(tensor)) continue;
    declared.push_back({.name = tensor.name, .optional = tensor.optional});
  }
}

void pad_scalars(std::vector<DeclaredTensor>& declared, std::span<const TensorSpec> native, bool has_rows) {
  list_tensors(declared, native, has_rows);
  const Shape bare = has_rows ? Shape{any_size} : Shape{};
  for (DeclaredTensor& tensor : declared) {
    const auto position = index_of(native, tensor.name);
    if (tensor.shape || tensor.model_shape || !position) continue;
    if (const auto& own = native[*position].shape; !own || own->size() != bare.size()) continue;
    tensor.model_shape = bare;
    tensor.shape.emplace(bare).push_back(1);
  }
}

void settle_for_one_row(ModelSpec& spec, const Signature& native) {
  const auto fixed = std::ranges::find_if(native.inputs, [](const TensorSpec& input) {
    return !input.optional && input.shape && !input.shape->empty() && input.shape->front() == 1;
  });
  if (spec.declared.max_rows <= 1 || fixed == native.inputs.end()) return;
  spec.notes.push_back(
      std::format("a request may have 1 row, not {}, since input {} has the shape {}; for more, export the model with "
                  "a free axis 0",
                  spec.declared.max_rows, quote(fixed->name), describe_shape(*fixed)));
  spec.declared.max_rows = 1;
  spec.batching.mode = BatchingSpec::Mode::off;
}

}  // namespace

auto complete_interface(ModelSpec& spec, const Signature& native) -> RowAxis {
  DeclaredInterface& declared = spec.declared;
  const Completion& completion = declared.completion;
  if (completion.one_row_will_do) settle_for_one_row(spec, native);

  bool has_rows = declared.max_rows > 0;
  if (!has_rows && completion.rows == Rows::unsaid) return shows_rows(native) ? RowAxis::present : RowAxis::unclear;
  if (!has_rows && finds_rows(declared, native)) {
    has_rows = true;
    add_row_axis(spec);
    list_tensors(declared.inputs, native.inputs, has_rows);
  }
  if (completion.pads_scalars) {
    pad_scalars(declared.inputs, native.inputs, has_rows);
    pad_scalars(declared.outputs, native.outputs, has_rows);
  }
  return has_rows ? RowAxis::present : RowAxis::absent;
}

}  // namespace portico
