#pragma once

#include <memory>
#include <vector>

#include "backend/engine.h"
#include "serving/model_spec.h"

namespace portico {

/// The engines of one server.
class Engines {
 public:
  Engines();

  /// The engine that the spec names, or else the first that reads its format.
  auto choose(const ModelSpec& spec) const -> Result<Engine*>;

 private:
  std::vector<std::unique_ptr<Engine>> engines_;
};

}  // namespace portico
