#include <algorithm>
#include <limits>
#include <type_traits>
#include <utility>

#include "media/ctc.h"
#include "media/ranking.h"
#include "media/tensor_of.h"
#include "pipeline/steps/makers.h"

namespace portico::steps {
namespace {

auto numbers_spec(std::string name, std::optional<Shape> shape) -> TensorSpec {
  return {.name = std::move(name), .shape = std::move(shape), .any_type = true};
}

auto check_numbers(const Tensor& tensor, std::string_view name) -> Result<void> {
  if (tensor.type == DType::bytes) return invalid("input '{}' has data type BYTES, expected numbers", name);
  return {};
}

auto longest(std::span<const std::string> labels) -> std::size_t {
  return labels.empty() ? 0 : std::ranges::max_element(labels, {}, &std::string::size)->size();
}

auto top_k_signature(const TopKStep& settings) -> Signature {
  const Shape matrix{any_size, any_size};
  Signature signature{.inputs = {numbers_spec("scores", matrix)},
                      .outputs = {{"classes", DType::i64, matrix}, {"scores", DType::f32, matrix}}};
  if (!settings.labels.empty()) signature.outputs.push_back({"labels", DType::bytes, matrix});
  return signature;
}

class TopK final : public BuiltInStep {
 public:
  explicit TopK(const TopKStep& settings)
      : BuiltInStep{top_k_signature(settings)}, settings_{settings}, longest_label_{longest(settings.labels)} {}

 private:
  auto compute(StepInputs inputs, Lease& lease, const ImageLimits&) const -> Outputs override {
    const Tensor& scores = *inputs[0];
    PORTICO_TRY(check_numbers(scores, "scores"));
    const auto classes = static_cast<std::size_t>(scores.shape[1]);
    const std::vector<std::string>& labels = settings_.labels;
    // A model's empty answer may have no classes either.
    if (!labels.empty() && labels.size() != classes && scores.shape[0] > 0) {
      return invalid("input 'scores' has {} classes, but there are {} labels; give one for each", classes,
                     labels.size());
    }

    const Shape shape{scores.shape[0], static_cast<std::int64_t>(std::min(settings_.k, classes))};
    PORTICO_TRY(lease.grow(element_count(shape) * 2 * (sizeof(RankedClass) + longest_label_)));
    std::vector<RankedClass> best;
    best.reserve(element_count(shape));
    for (std::size_t first = 0; first < scores.count(); first += classes) {
      best.append_range(best_classes(scores, first, classes, settings_.k, settings_.softmax));
    }

    std::vector outputs{
        tensor_of(DType::i64, shape, best, &RankedClass::index),
        tensor_of(DType::f32, shape, best, [](RankedClass of) { return static_cast<float>(of.score); })};
    if (!labels.empty()) {
      outputs.push_back(
          text_tensor_of(shape, best, [&](RankedClass of) { return std::string_view{labels[of.index]}; }));
    }
    return outputs;
  }

  TopKStep settings_;
  std::size_t longest_label_;
};

class CtcDecode final : public BuiltInStep {
 public:
  explicit CtcDecode(const CtcDecodeStep& settings)
      : BuiltInStep{{.inputs = {{"scores", DType::f32, Shape{any_size, any_size, any_size}}},
                     .outputs = {{"text", DType::bytes, Shape{any_size}}, {"scores", DType::f32, Shape{any_size}}}}},
        settings_{settings},
        longest_label_{longest(settings.labels)} {}

 private:
  auto compute(StepInputs inputs, Lease& lease, const ImageLimits& limits) const -> Outputs override {
    const Tensor& scores = *inputs[0];
    const std::int64_t rows = scores.shape[0];
    const std::size_t classes = settings_.labels.size() + 1;
    if (std::cmp_not_equal(scores.shape[2], classes) && rows > 0) {
      return invalid(
          "input 'scores' has {} classes, expected {}: the {} labels and the blank; check 'labels' and "
          "'add_space'",
          scores.shape[2], classes, settings_.labels.size());
    }
    const std::size_t longest_text = scores.shape[1] * longest_label_;
    if (longest_text > std::min<std::size_t>(limits.max_tensor_bytes, std::numeric_limits<std::uint32_t>::max())) {
      return fail(Errc::too_large, "input 'scores' has {} steps, whose text could be over --max-request-size",
                  scores.shape[1]);
    }

    PORTICO_TRY(lease.grow(rows * 2 * (sizeof(Reading) + longest_text)));
    const std::size_t row_size = scores.shape[1] * classes;
    std::vector<Reading> readings;
    readings.reserve(rows);
    for (std::int64_t row = 0; row < rows; ++row) {
      readings.push_back(decode_ctc(scores.values<float>().subspan(row * row_size, row_size), settings_.labels,
                                    settings_.blank_is_last));
    }
    return std::vector{text_tensor_of({rows}, readings, &Reading::text),
                       tensor_of(DType::f32, {rows}, readings, &Reading::score)};
  }

  CtcDecodeStep settings_;
  std::size_t longest_label_;
};

class Compare final : public BuiltInStep {
 public:
  explicit Compare(const CompareStep& settings)
      : BuiltInStep{{.inputs = {numbers_spec("values", std::nullopt)}, .outputs = {{"result", DType::boolean}}}},
        settings_{settings} {}

 private:
  auto compute(StepInputs inputs, Lease& lease, const ImageLimits&) const -> Outputs override {
    const Tensor& values = *inputs[0];
    PORTICO_TRY(check_numbers(values, "values"));
    PORTICO_TRY(lease.grow(values.count()));
    return std::vector{visit_fixed_width(values.type, [&]<class T>(std::type_identity<T>) {
      return tensor_of(DType::boolean, values.shape, values.values<T>(), [this](T value) { return passes(value); });
    })};
  }

  /// An FP32 0.7 is a little under 0.7, but whoever wrote that bound meant it to pass.
  template <class T>
  auto passes(T value) const -> bool {
    using Number = std::conditional_t<std::is_integral_v<T>, double, T>;
    const auto number = static_cast<Number>(value);
    return (!settings_.at_least || number >= static_cast<Number>(*settings_.at_least)) &&
           (!settings_.below || number < static_cast<Number>(*settings_.below));
  }

  CompareStep settings_;
};

}  // namespace

auto make(const TopKStep& settings) -> Made { return std::make_unique<TopK>(settings); }

auto make(const CtcDecodeStep& settings) -> Made { return std::make_unique<CtcDecode>(settings); }

auto make(const CompareStep& settings) -> Made { return std::make_unique<Compare>(settings); }

}  // namespace portico::steps
