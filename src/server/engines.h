#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include "backend/engine.h"
#include "serving/model_spec.h"
#include "serving/model_version.h"

namespace portico {

class HostedEngine;
class ModelCaller;
class WaitGraph;
struct ServingResources;

/// The engines of one server.
class Engines {
 public:
  explicit Engines(const std::optional<std::filesystem::path>& compile_cache);
  ~Engines();

  /// Loads a model on the engine that the spec names, or else on the first that reads its format. If it is code, it can
  /// call other models through `models`.
  auto load(ModelSpec spec, const ServingResources& resources, std::shared_ptr<ModelCaller> models)
      -> Result<ModelHandle>;

  auto python() -> HostedEngine& { return *python_; }

  /// Ends the models that run outside this process, and with them their requests.
  void stop();

 private:
  /// Null for `python_`.
  auto choose(const ModelSpec& spec) const -> Result<Engine*>;

  std::vector<std::unique_ptr<Engine>> engines_;
  std::shared_ptr<WaitGraph> waits_;
  std::unique_ptr<HostedEngine> python_;
};

}  // namespace portico
