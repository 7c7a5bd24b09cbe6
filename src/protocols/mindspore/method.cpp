#include "protocols/mindspore/method.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include <absl/container/inlined_vector.h>

#include "base/text.h"
#include "media/detection.h"
#include "protocols/mindspore/services.h"
#include "serving/validation.h"
#include "tensor/rows.h"
#include "tensor/strings.h"

namespace portico::mindspore {
namespace {

constexpr std::string_view default_method = "predict";

auto no_such_method(const ModelVersion& model, std::string_view name) -> Failure {
  std::set<std::string_view> methods;
  for (const std::string& key : std::views::keys(model.servables)) methods.insert(key.empty() ? default_method : key);
  return fail(Errc::not_found, "model {} has no method {}; its methods are {}", quote(model.spec.name), quote(name),
              quote_all(methods));
}

auto all_utf8(const Tensor& strings) -> bool {
  for (Bytes rest = strings.data.view; !rest.empty();) {
    if (!is_utf8(take_string(rest))) return false;
  }
  return true;
}

auto is_encoded(const Tensor& tensor, const TensorSpec& spec) -> bool {
  return tensor.type == DType::bytes && spec.type != DType::bytes && !spec.any_type;
}

/// `any_size` if it is free, or if there is no such axis.
auto declared_rows(const TensorSpec& spec) -> std::int64_t {
  return spec.shape && !spec.shape->empty() ? spec.shape->front() : any_size;
}

/// Clients send a lone string or number as [1] or as [], whichever their library prefers.
auto is_lone_value(const Tensor& tensor) -> bool { return tensor.shape.size() <= 1 && tensor.count() == 1; }

auto lacks_rows(const Tensor& tensor, const TensorSpec& spec) -> bool {
  if (!spec.shape || spec.shape->empty()) return false;
  if (is_encoded(tensor, spec)) return spec.shape->size() != 3;  // Those are one picture's own axes.
  if (tensor.type == DType::bytes && is_lone_value(tensor)) return true;
  return tensor.shape.size() + 1 == spec.shape->size();
}

/// The shape of the tensor as one row.
auto as_row(const Tensor& tensor, const TensorSpec& spec) -> Shape {
  if (is_lone_value(tensor) && is_encoded(tensor, spec)) return {1};
  if (is_lone_value(tensor) && spec.shape && (tensor.type == DType::bytes || spec.shape->size() == 1)) {
    return Shape(spec.shape->size(), 1);  // NOLINT(modernize-return-braced-init-list): that would be two sizes.
  }
  Shape shape = tensor.shape;
  if (is_lone_value(tensor) && spec.shape && ShapeView{*spec.shape}.back() == 1) shape = {1};
  shape.insert(shape.begin(), 1);
  return shape;
}

/// With copies of itself, so that its answer depends on no other instance.
auto pad(Tensor& row, std::int64_t rows, Lease& lease) -> Result<void> {
  PORTICO_TRY(lease.grow(rows * row.data.view.size()));
  const bool is_text = row.is_text;
  row = join_rows(std::vector<const Tensor*>(rows, &row));
  row.is_text = is_text;
  return {};
}

auto add_rows(Tensor& tensor, const TensorSpec& spec, std::int64_t rows, Lease& lease) -> Result<void> {
  Shape shape = as_row(tensor, spec);
  if (!is_encoded(tensor, spec)) {
    if (tensor.type != spec.type && !spec.any_type) return check_input(spec, tensor);
    shape[0] = rows;
    if (!spec.accepts(shape)) {
      return invalid("input {} has shape {}, expected one row of {}, without the first axis", quote(spec.name),
                     describe(tensor.shape), describe_shape(spec));
    }
    shape[0] = 1;
  }
  tensor.shape = std::move(shape);
  return rows > 1 ? pad(tensor, rows, lease) : Result<void>{};
}

/// A detector's outputs have a row for each box. Says whether these are such, and drops the boxes of any padding.
auto keep_own_boxes(Tensors& outputs, std::int64_t rows) -> bool {
  const auto by_image = read_detections(outputs, rows);
  if (!by_image) return false;
  std::vector<Tensor> own = detection_tensors(by_image->front());
  for (auto& [name, tensor] : outputs) tensor = std::move(own[*index_of(detection_outputs(), name)]);
  return true;
}

void remove_rows(Tensor& tensor, std::int64_t rows) {
  if (rows > 1) {
    const Tensor first = take_rows(tensor, 1);
    tensor.data = Buffer::copy_of(first.data.view).freeze();  // So that the padding is freed.
  }
  tensor.shape.erase(tensor.shape.begin());
}

}  // namespace

Method::Method(ModelHandle model, const std::string& signature_name, const Signature& signature)
    : model_{std::move(model)}, signature_name_{&signature_name}, signature_{&signature} {}

auto Method::find(const CatalogView& catalog, std::string_view servable, std::string_view version,
                  std::string_view name) -> Result<Method> {
  PORTICO_ASSIGN(ModelHandle model, catalog.find(servable, version));
  auto found = model->servables.find(name);
  if (found == model->servables.end() && name == default_method) found = model->servables.find("");
  if (found == model->servables.end() || name.empty()) return no_such_method(*model, name);
  PORTICO_TRY(check_answers_once(*model, found->second->signature()));
  return Method{std::move(model), found->first, found->second->signature()};
}

auto Method::spec_of(const NamedTensor& input) const -> const TensorSpec& {
  return signature_->inputs[*index_of(signature_->inputs, input.name)];
}

/// Where the model does not say, an input that is one axis short does.
auto Method::has_rows(const Tensors& inputs) const -> bool {
  if (model_->row_axis == RowAxis::present && signature_name_->empty()) return true;
  return std::ranges::any_of(inputs,
                             [&](const NamedTensor& input) { return lacks_rows(input.tensor, spec_of(input)); });
}

auto Method::fit_inputs(Tensors& inputs, Lease& lease) const -> Result<Fit> {
  Fit fit{.rows = has_rows(inputs) ? 1 : 0};
  absl::InlinedVector<NamedTensor*, 8> with_rows;
  for (NamedTensor& input : inputs) {
    const TensorSpec& spec = spec_of(input);
    Tensor& tensor = input.tensor;
    if (tensor.type == DType::bytes && !tensor.is_text && all_utf8(tensor)) fit.prefers_bytes = true;

    const bool takes_one_value = spec.shape && std::ranges::all_of(*spec.shape, [](auto size) { return size == 1; });
    const bool is_whole = !is_lone_value(tensor) && model_->row_axis != RowAxis::present && !lacks_rows(tensor, spec);
    if (fit.rows > 0 && !is_whole && !(spec.shape && spec.shape->empty())) {
      with_rows.push_back(&input);
      fit.rows = std::max(fit.rows, declared_rows(spec));
      fit.has_fixed_rows = fit.has_fixed_rows || declared_rows(spec) != any_size;
    } else if (is_lone_value(tensor) && spec.shape && !is_encoded(tensor, spec) &&
               (takes_one_value || tensor.type == DType::bytes)) {
      tensor.shape.assign(spec.shape->size(), 1);
    }
  }
  for (NamedTensor* input : with_rows) {
    const TensorSpec& spec = spec_of(*input);
    PORTICO_TRY(add_rows(input->tensor, spec, declared_rows(spec) == 1 ? 1 : fit.rows, lease));
  }
  return fit;
}

void Method::fit_outputs(Tensors& outputs, const Fit& fit) const {
  const bool has_rows = fit.rows > 0 && !keep_own_boxes(outputs, fit.rows);
  for (auto& [name, tensor] : outputs) {
    const TensorSpec& spec = signature_->outputs[*index_of(signature_->outputs, name)];
    // Such as the lines read from one picture, of which there may happen to be one.
    const bool is_list = fit.rows == 1 && fit.has_fixed_rows && spec.shape && declared_rows(spec) == any_size;
    if (has_rows && !is_list && !tensor.shape.empty() && tensor.shape[0] == fit.rows) remove_rows(tensor, fit.rows);

    // Only what has a type for each tensor tells text from bytes.
    if (tensor.type != DType::bytes) continue;
    tensor.is_text = (tensor.is_text || !(spec.any_type || fit.prefers_bytes)) && all_utf8(tensor);
  }
}

}  // namespace portico::mindspore
