#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/result.h"
#include "client/connection.h"
#include "serving/model_version.h"
#include "tuning/load.h"
#include "tuning/settings.h"

namespace portico::tuning {

/// What loading a model with some settings came to.
struct Loaded {
  ModelSpec spec;
  BatchingStatus batching;
  Signature signature;
  std::vector<std::string> signature_names;
};

/// A model that is being served with some settings.
class Contender {
 public:
  virtual ~Contender() = default;

  virtual auto loaded() const -> const Loaded& = 0;
  virtual auto answer(const client::Body& request) -> Result<std::vector<NamedTensor>> = 0;
  virtual auto measure(const client::Body& request, const Load& load) -> Measurement = 0;
};

/// Serves the model with these settings on top of its own.
using Enter = std::function<Result<std::unique_ptr<Contender>>(const Settings&)>;

}  // namespace portico::tuning
