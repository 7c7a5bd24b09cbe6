#pragma once

#include "backend/model_caller.h"
#include "serving/model_version.h"

namespace portico {

/// The first stage of a model that can be loaded and yet not ready.
class FallibleStage : public Stage {
 public:
  virtual void check_ready(ModelCaller::Done done) = 0;
};

/// Never blocks. Most models are ready for as long as they are loaded, and answer before this returns.
inline void check_ready(const ModelVersion& model, ModelCaller::Done done) {
  if (auto* stage = dynamic_cast<FallibleStage*>(model.servables.begin()->second.get())) {
    stage->check_ready(std::move(done));
  } else {
    done({});
  }
}

}  // namespace portico
