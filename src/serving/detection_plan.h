#pragma once

#include "serving/adapter.h"
#include "serving/detector.h"
#include "serving/model_spec.h"

namespace portico {

/// Which output holds candidates for boxes: the one that the settings say, or else one that came with names for the
/// classes of its boxes, if the model takes pictures. Those names move from the output to the plan. The inputs of
/// `adaptation` must have been planned.
auto plan_detection(const ModelSpec& spec, Adaptation& adaptation) -> Result<std::optional<DetectionPlan>>;

}  // namespace portico
