#include "serving/declared_view.h"

#include <algorithm>
#include <format>
#include <optional>
#include <ranges>
#include <span>
#include <utility>

#include "base/text.h"
#include "media/ranking.h"

namespace portico {
namespace {

using Ranges = std::vector<SizeRange>;

/// One tensor, on both sides of the view.
struct Fitted {
  TensorSpec client;
  TensorSpec model;
  std::optional<Reshape> reshape;
};

auto overlap(SizeRange one, SizeRange other) -> std::optional<SizeRange> {
  const SizeRange both{std::max(one.least, other.least), std::min(one.most, other.most)};
  return both.least <= both.most ? std::optional{both} : std::nullopt;
}

/// The sizes that both allow, if there are any.
auto narrow(const TensorSpec& native, ShapeView declared) -> std::optional<Ranges> {
  if (native.shape && native.shape->size() != declared.size()) return std::nullopt;
  Ranges ranges;
  for (const std::int64_t size : declared) {
    const auto both = overlap(size == any_size ? SizeRange{} : SizeRange{size, size},
                              native.shape ? native.range_of(ranges.size()) : SizeRange{});
    if (!both) return std::nullopt;
    ranges.push_back(*both);
  }
  return ranges;
}

auto fixed_elements(Shape shape) -> Result<std::size_t> {
  std::ranges::replace(shape, any_size, 1);
  return checked_element_count(shape);
}

auto check_reshape(const Reshape& reshape) -> Result<void> {
  PORTICO_ASSIGN(const std::size_t client_elements, fixed_elements(reshape.client));
  PORTICO_ASSIGN(const std::size_t model_elements, fixed_elements(reshape.model));
  if (client_elements == model_elements &&
      std::ranges::count(reshape.client, any_size) == std::ranges::count(reshape.model, any_size)) {
    return {};
  }
  return invalid("the settings reshape {} to {}, but both must have the same number of elements and of free dimensions",
                 describe(reshape.client), describe(reshape.model));
}

/// Each free dimension of the client's shape is limited as its pair in the model's is.
auto client_ranges(const Reshape& reshape, const Ranges& model_ranges) -> Ranges {
  Ranges ranges;
  std::size_t axis = 0;
  for (const std::int64_t size : reshape.client) {
    while (size == any_size && reshape.model[axis] != any_size) ++axis;
    ranges.push_back(size == any_size ? model_ranges[axis++] : SizeRange{size, size});
  }
  return ranges;
}

auto shape_for_model(const DeclaredTensor& declared, const TensorSpec& native) -> Shape {
  if (declared.model_shape) return *declared.model_shape;
  // Some formats cannot write a scalar's shape.
  const bool means_scalar = native.shape == Shape{} && *declared.shape == Shape(declared.shape->size(), 1);
  return means_scalar ? Shape{} : *declared.shape;
}

auto fit_tensor(const DeclaredTensor& declared, const TensorSpec& native) -> Result<Fitted> {
  if (declared.type && declared.type != native.type) {
    return invalid("the settings declare the data type {}, but the model has {}", name_of(*declared.type),
                   name_of(native.type));
  }
  if (declared.optional && !native.optional) return invalid("the settings make it optional, but the model needs it");
  Fitted fitted{native, native};
  fitted.client.optional = fitted.model.optional = declared.optional;
  if (!declared.shape && !declared.model_shape) return fitted;

  const Shape model_shape = shape_for_model(declared, native);
  const Reshape reshape{native.name, declared.shape.value_or(model_shape), model_shape};
  PORTICO_TRY(check_reshape(reshape));
  const auto ranges = narrow(native, model_shape);
  if (!ranges) {
    return invalid("the settings {} {}, but the model has {}",
                   declared.model_shape ? "reshape it to" : "declare the shape", describe(model_shape),
                   describe_shape(native));
  }
  fitted.model.set_ranges(*ranges);
  fitted.client.set_ranges(client_ranges(reshape, *ranges));
  if (reshape.client == reshape.model) return fitted;

  fitted.reshape = reshape;
  fitted.client.layout.clear();
  if (class_count(fitted.client) != class_count(fitted.model)) fitted.client.labels.clear();
  return fitted;
}

auto fit_tensors(std::span<const DeclaredTensor> declared, std::span<const TensorSpec> native, std::string_view kind)
    -> Result<std::vector<Fitted>> {
  std::vector<Fitted> all;
  if (declared.empty()) {
    for (const TensorSpec& spec : native) all.push_back({spec, spec});
  }
  for (const DeclaredTensor& tensor : declared) {
    const auto position = index_of(native, tensor.name);
    if (!position) {
      return invalid("the settings declare the {0} {1}, but the model's {0}s are {2}", kind, quote(tensor.name),
                     quote_all(native, &TensorSpec::name));
    }
    if (std::ranges::count(declared, tensor.name, &DeclaredTensor::name) > 1) {
      return invalid("the settings declare the {} {} twice", kind, quote(tensor.name));
    }
    auto fitted = fit_tensor(tensor, native[*position]);
    if (!fitted) return Failure{fitted.error().within(std::format("{} {}", kind, quote(tensor.name)))};
    all.push_back(*std::move(fitted));
  }
  return all;
}

auto check_none_left_out(std::span<const DeclaredTensor> declared, std::span<const TensorSpec> inputs) -> Result<void> {
  for (const TensorSpec& input : inputs) {
    if (declared.empty() || input.optional || std::ranges::contains(declared, input.name, &DeclaredTensor::name)) {
      continue;
    }
    return invalid("the model needs the input {}, {}, but the settings declare only {}", quote(input.name),
                   describe(input), quote_all(declared, &DeclaredTensor::name));
  }
  return {};
}

auto takes_rows(const TensorSpec& input, std::int64_t max_rows) -> bool {
  if (!input.shape) return true;
  return !input.shape->empty() && input.range_of(0).contains(1) && input.range_of(0).contains(max_rows);
}

/// The axis stays free in `shape` even if there can be only one row, since clients know an axis of rows by that.
void limit_rows(TensorSpec& input, std::int64_t max_rows) {
  if (!input.shape) return;
  Ranges ranges{{1, max_rows}};
  while (ranges.size() < input.shape->size()) ranges.push_back(input.range_of(ranges.size()));
  input.shape->front() = any_size;
  input.bounds = std::move(ranges);
}

auto fit_rows(const DeclaredInterface& declared, std::vector<Fitted>& inputs) -> Result<void> {
  const std::int64_t max_rows = declared.max_rows;
  if (declared.inputs.empty()) {  // Such as weights that may be overridden.
    std::erase_if(inputs,
                  [&](const Fitted& input) { return input.model.optional && !takes_rows(input.model, max_rows); });
  }
  for (Fitted& input : inputs) {
    for (TensorSpec* side : {&input.model, &input.client}) {
      if (!takes_rows(*side, max_rows)) {
        return invalid(
            "the settings allow batches of 1 to {} rows, but input {} has the shape {}; export the model with a free "
            "axis 0, or declare no batches",
            max_rows, quote(side->name), describe_shape(*side));
      }
      limit_rows(*side, max_rows);
    }
  }
  return {};
}

void lay_out(std::vector<Fitted> tensors, std::span<const TensorSpec> native, std::vector<TensorSpec>& client,
             std::vector<TensorSpec>& model, std::vector<Reshape>& reshapes) {
  for (Fitted& tensor : tensors) {
    client.push_back(std::move(tensor.client));
    model.push_back(std::move(tensor.model));
    if (tensor.reshape) reshapes.push_back(*std::move(tensor.reshape));
  }
  std::ranges::sort(model, {}, [&](const TensorSpec& spec) { return *index_of(native, spec.name); });
}

auto fit(const DeclaredInterface& declared, const Signature& native) -> Result<DeclaredView> {
  PORTICO_ASSIGN(auto inputs, fit_tensors(declared.inputs, native.inputs, "input"));
  PORTICO_ASSIGN(auto outputs, fit_tensors(declared.outputs, native.outputs, "output"));
  PORTICO_TRY(check_none_left_out(declared.inputs, native.inputs));
  if (declared.max_rows > 0) PORTICO_TRY(fit_rows(declared, inputs));

  DeclaredView view;
  view.client.streams = view.model.streams = native.streams;
  lay_out(std::move(inputs), native.inputs, view.client.inputs, view.model.inputs, view.input_reshapes);
  lay_out(std::move(outputs), native.outputs, view.client.outputs, view.model.outputs, view.output_reshapes);
  return view;
}

}  // namespace

auto fit_declared(const DeclaredInterface& declared, const Signature& native) -> Result<DeclaredView> {
  if (declared == DeclaredInterface{}) return DeclaredView{native, native};
  auto view = fit(declared, native);
  if (view || declared.origin.empty()) return view;
  return Failure{view.error().within(quote(declared.origin))};
}

}  // namespace portico
