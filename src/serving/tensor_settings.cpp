#include "serving/tensor_settings.h"

#include <algorithm>
#include <format>
#include <ranges>
#include <utility>

#include "base/text.h"
#include "media/detection.h"
#include "media/padded_text.h"
#include "media/ranking.h"
#include "serving/detection_plan.h"

namespace portico {
namespace {

template <class Settings>
auto check_names(const std::map<std::string, Settings>& named, std::span<const TensorSpec> specs, std::string_view kind)
    -> Result<void> {
  for (const std::string& name : std::views::keys(named)) {
    if (index_of(specs, name)) continue;
    return invalid("the settings name the {0} {1}, but the model's {0}s are {2}", kind, quote(name),
                   quote_all(specs, &TensorSpec::name));
  }
  return {};
}

auto could_be_picture(const TensorSpec& input) -> bool {
  return input.type != DType::bytes && input.type != DType::boolean &&
         (!input.shape || input.shape->size() == 3 || input.shape->size() == 4);
}

auto plan_images(const TensorSpec& input, const Result<ImageSettings>& settings) -> Result<ImageInput> {
  return settings.and_then([&](const ImageSettings& known) { return ImageInput::plan(input, known); })
      .transform_error([&](const Error& error) {
        return Error{Errc::invalid_argument, error.message}.within(
            std::format("input {} cannot take images", quote(input.name)));
      });
}

/// For an input that the user gave no settings. A failure here is told only to those who send it pictures.
auto default_images(const ModelSpec& spec, const TensorSpec& input) -> Result<ImageInput> {
  if (!could_be_picture(input) || input.any_type) {
    return invalid("input {} has data type BYTES, expected {}", quote(input.name), name_of(input.type));
  }
  if (spec.found_image) return plan_images(input, *spec.found_image);
  if (input.type == DType::u8) return plan_images(input, ImageSettings{});
  // A guessed scale would give confident wrong answers.
  return invalid(
      "input {} has data type BYTES, expected {}. For it to take images, say how they are scaled, with "
      "--image PRESET or 'image' in portico.yaml; the presets are {}",
      quote(input.name), name_of(input.type), quote_all(image_preset_names()));
}

auto plan_inputs(const ModelSpec& spec, std::span<TensorSpec> inputs) -> Result<std::vector<Result<ImageInput>>> {
  std::vector<Result<ImageInput>> plans;
  Result<void> flag_used = invalid("--image needs a numeric input of 3 or 4 dimensions, and the model has none");
  for (TensorSpec& input : inputs) {
    std::optional<ImageInput> chosen;
    if (spec.forced_image && could_be_picture(input)) {
      auto forced = plan_images(input, *spec.forced_image);
      if (!flag_used) flag_used = forced.transform([](const ImageInput&) {});
      if (forced) chosen = *std::move(forced);
    }
    if (const auto named = spec.inputs.find(input.name); !chosen && named != spec.inputs.end() && named->second.image) {
      PORTICO_ASSIGN(chosen, plan_images(input, *named->second.image));
    }
    plans.push_back(chosen ? *std::move(chosen) : default_images(spec, input));

    if (plans.back()) input.also_takes = Encoded::images;
    if (is_byte_matrix(input) && !input.any_type) input.also_takes = Encoded::text;
  }
  if (spec.forced_image) PORTICO_TRY(flag_used);
  return plans;
}

auto name_columns(const ModelSpec& spec, std::span<TensorSpec> inputs) -> Result<void> {
  for (const auto& [name, settings] : spec.inputs) {
    if (settings.columns.empty()) continue;
    TensorSpec& input = inputs[*index_of(inputs, name)];
    const std::int64_t width = std::ssize(settings.columns);
    if (input.shape && (input.shape->size() != 2 || !input.range_of(1).contains(width))) {
      return invalid("the settings name {0} columns of input {1}, which is {2}; expected a matrix [N, {0}]", width,
                     quote(name), describe(input));
    }
    input.columns = settings.columns;
  }
  return {};
}

auto misfit(const Labels& labels, std::span<const TensorSpec> outputs) -> Failure {
  std::string shapes;
  for (const TensorSpec& output : outputs) {
    shapes += std::format("{}output {} is {}", shapes.empty() ? "" : " and ", quote(output.name), describe(output));
  }
  return invalid("{} has {} labels, but {}; give one for each class", quote(labels.origin), labels.names.size(),
                 shapes);
}

/// One label too many or too few would shift every name, so the count must match, unless it is waived. A count
/// that the model leaves free matches only where there is no other output to mistake it for.
auto attach(const Labels& labels, std::span<TensorSpec> outputs, std::optional<DetectionPlan>& detection)
    -> Result<void> {
  bool attached = false;
  for (TensorSpec& output : outputs) {
    const bool detects = detection && detection->output == output.name;
    const auto classes = detects ? detected_class_count(output) : class_count(output);
    const bool is_alone = outputs.size() == 1;
    const bool fits = labels.any_count ? classes || is_alone
                                       : classes == std::ssize(labels.names) || (classes == any_size && is_alone);
    if (!fits) continue;
    (detects ? detection->labels : output.labels) = labels.names;
    attached = true;
  }
  if (!attached) return misfit(labels, outputs);
  return {};
}

/// Weakest source first, so that the strongest is left.
auto plan_outputs(const ModelSpec& spec, std::span<TensorSpec> outputs, std::optional<DetectionPlan>& detection,
                  std::vector<std::string>& notes) -> Result<void> {
  const bool has_own_labels = spec.forced_labels || std::ranges::any_of(spec.outputs, [](const auto& named) {
                                return named.second.labels.has_value();
                              });
  if (spec.found_labels) {
    if (const auto attached = attach(*spec.found_labels, outputs, detection); !attached && !has_own_labels) {
      notes.push_back("it goes without labels: " + attached.error().message);
    }
  }
  for (const auto& [name, settings] : spec.outputs) {
    const auto output = outputs.subspan(*index_of(outputs, name), 1);
    output.front().softmax = settings.softmax;
    if (!settings.labels) continue;
    if (auto attached = attach(*settings.labels, output, detection); !attached && !spec.forced_labels) return attached;
  }
  if (spec.forced_labels) PORTICO_TRY(attach(*spec.forced_labels, outputs, detection));

  for (TensorSpec& output : outputs) {
    if (spec.declared.outputs.empty() && is_byte_matrix(output) && !output.any_type &&
        output.name.ends_with("_string")) {
      output = {.name = output.name, .type = DType::bytes, .shape = Shape{output.shape->front()}};
    }
  }
  return {};
}

}  // namespace

auto plan_adaptation(const ModelSpec& spec, const Signature& declared) -> Result<Adaptation> {
  PORTICO_TRY(check_names(spec.inputs, declared.inputs, "input"));
  PORTICO_TRY(check_names(spec.outputs, declared.outputs, "output"));
  Adaptation adaptation{.signature = declared, .max_rows = spec.declared.max_rows};
  PORTICO_ASSIGN(adaptation.images, plan_inputs(spec, adaptation.signature.inputs));
  PORTICO_TRY(name_columns(spec, adaptation.signature.inputs));
  PORTICO_ASSIGN(auto detection, plan_detection(spec, adaptation));
  PORTICO_TRY(plan_outputs(spec, adaptation.signature.outputs, detection, adaptation.notes));
  if (detection) adaptation.detection = std::make_shared<const DetectionPlan>(*std::move(detection));
  return adaptation;
}

}  // namespace portico
