#include "serving/detection_plan.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "media/detection.h"
#include "media/ranking.h"

namespace portico {
namespace {

/// Labels are otherwise for the last axis.
auto names_classes_of_boxes(const TensorSpec& output) -> bool {
  const std::int64_t count = std::ssize(output.labels);
  return detected_class_count(output) == count && class_count(output) != count;
}

/// Fills in the plan's input, and checks that nothing is in its way.
auto complete(DetectionPlan& plan, const Adaptation& adaptation) -> Result<void> {
  const Signature& signature = adaptation.signature;
  const TensorSpec& output = signature.outputs[*index_of(signature.outputs, plan.output)];
  if (!detected_class_count(output)) {
    return invalid("it is {}, expected FP32 or FP16 [images, 4 + classes, candidates]", describe(output));
  }
  if (signature.streams) return invalid("the model streams its responses");
  for (const TensorSpec& added : detection_outputs()) {
    if (index_of(signature.outputs, added.name)) {
      return invalid("the model has an output {} of its own; export it under another name", quote(added.name));
    }
  }
  for (std::size_t position = 0; position < signature.inputs.size(); ++position) {
    const TensorSpec& input = signature.inputs[position];
    if (input.also_takes != Encoded::images) continue;
    if (plan.images) return invalid("inputs {} and {} both take images", quote(plan.input), quote(input.name));
    plan.input = input.name;
    plan.images = *adaptation.images[position];
  }
  return {};
}

}  // namespace

auto plan_detection(const ModelSpec& spec, Adaptation& adaptation) -> Result<std::optional<DetectionPlan>> {
  std::vector<DetectionPlan> asked;
  std::vector<DetectionPlan> recognised;
  for (TensorSpec& output : adaptation.signature.outputs) {
    DetectionPlan plan{.output = output.name};
    if (names_classes_of_boxes(output)) plan.labels = std::exchange(output.labels, {});
    if (const auto named = spec.outputs.find(output.name); named != spec.outputs.end() && named->second.detect) {
      plan.settings = *named->second.detect;
      asked.push_back(std::move(plan));
    } else if (!plan.labels.empty()) {
      recognised.push_back(std::move(plan));
    }
  }

  if (asked.size() > 1) {
    return invalid("'detect' is set for outputs {}; keep it for one", quote_all(asked, &DetectionPlan::output));
  }
  if (asked.size() == 1) {
    const auto completed = complete(asked.front(), adaptation);
    if (completed) return std::move(asked.front());
    return Failure{completed.error().within("'detect' does not fit output " + quote(asked.front().output))};
  }
  // Clients of a declared interface were promised those outputs and no others.
  const bool is_plain = recognised.size() == 1 && spec.declared.outputs.empty();
  if (is_plain && complete(recognised.front(), adaptation) && recognised.front().images) {
    return std::move(recognised.front());
  }
  return std::nullopt;
}

}  // namespace portico
