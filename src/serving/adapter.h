#pragma once

#include <memory>
#include <vector>

#include "base/byte_budget.h"
#include "media/image_input.h"
#include "serving/stage.h"
#include "serving/work_queue.h"

namespace portico {

struct DetectionPlan;
struct IdleCores;

/// What every model is served with.
struct ServingResources {
  QueueResources queues;
  ByteBudget& budget;
  ImageLimits limits;                     ///< Its size limit holds for padded text too.
  const IdleCores* idle_cores = nullptr;  ///< Without them, only its settings give a run more than one core.
};

/// How what clients send and get differs from what a model takes and gives.
struct Adaptation {
  /// As clients see it. An output that is `bytes` here but not in the model is padded text.
  Signature signature;

  /// For each input: how it takes pictures, or why it does not.
  std::vector<Result<ImageInput>> images;

  std::int64_t max_rows = 0;       ///< If not 0, all inputs have the same number of rows, from 1 to this.
  std::vector<std::string> notes;  ///< For the model's owner.

  /// Null unless the model is a detector, whose further outputs are not in `signature`.
  std::shared_ptr<const DetectionPlan> detection;
};

/// The first stage, for every protocol. It checks inputs' types and shapes, and turns pictures and text into the
/// model's tensors on a worker, for which they wait in the given `order`.
auto make_adapter(std::shared_ptr<Stage> model, Adaptation adaptation, const QueueSpec& order,
                  const ServingResources& resources) -> std::shared_ptr<Stage>;

}  // namespace portico
