#pragma once

#include <memory>

#include "server/local_model.h"
#include "tuning/contender.h"
#include "tuning/endpoint.h"

namespace portico::tuning {

/// Each has a server of its own, which uses no CPU between its turns.
class ServedContender final : public Contender {
 public:
  static auto enter(const LocalModel& model, const Settings& settings) -> Result<std::unique_ptr<ServedContender>>;

  ServedContender(const std::string& name, LocalModel::Served served);

  auto metadata() const -> Result<client::ModelMetadata> { return endpoint_.metadata(); }

  auto loaded() const -> const Loaded& override { return loaded_; }
  auto answer(const client::Body& request) -> Result<std::vector<NamedTensor>> override;
  auto measure(const client::Body& request, const Load& load) -> Measurement override;

 private:
  LocalModel::Served served_;
  Loaded loaded_;
  Endpoint endpoint_;
};

}  // namespace portico::tuning
