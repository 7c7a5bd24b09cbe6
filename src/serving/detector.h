#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/byte_budget.h"
#include "media/detect_settings.h"
#include "media/image_input.h"
#include "serving/stage.h"

namespace portico {

struct DetectionPlan {
  std::string output;  ///< The one with the candidates.
  DetectSettings settings;
  std::vector<std::string> labels;

  std::string input;  ///< The one that takes pictures, if any does.
  std::optional<ImageInput> images;
};

/// Adds `detection_outputs` to those of `model`, which decodes pictures. A request that names no outputs gets these
/// if it sends pictures, and the model's own if it sends tensors.
auto make_detector(std::shared_ptr<Stage> model, std::shared_ptr<const DetectionPlan> plan, ByteBudget& budget)
    -> std::shared_ptr<Stage>;

}  // namespace portico
