#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "backend/servable.h"
#include "serving/model_spec.h"
#include "serving/stage.h"
#include "serving/statistics.h"

namespace portico {

class Meter;

struct BatchingStatus {
  bool on = false;
  std::string reason;

  /// Only a model on probation has one. It gets the reason, a literal, if batching ends under load.
  std::shared_ptr<std::atomic<const char*>> veto;

  auto is_on_probation() const -> bool { return veto != nullptr; }

  /// With any veto applied.
  auto current() const -> BatchingStatus {
    const char* vetoed = veto ? veto->load() : nullptr;
    return vetoed ? BatchingStatus{false, vetoed} : *this;
  }
};

/// Whether axis 0 of a model's tensors counts rows.
enum class RowAxis {
  present,
  absent,
  unclear,  ///< No configuration says, and some tensors cannot have it.
};

/// One loaded version of a model. It never changes, so any thread may use it.
struct ModelVersion {
  ModelSpec spec;           ///< With the engine that was chosen, and what was noted as it loaded.
  BatchingStatus batching;  ///< As it was at load.
  RowAxis row_axis = RowAxis::unclear;
  std::map<std::string, std::shared_ptr<Stage>, std::less<>> servables;  ///< By signature name; "" is the default.
  std::shared_ptr<Meter> meter;
  unsigned replicas = 0;  ///< How many runs it can have at once. A pipeline has none of its own.

  auto statistics() const -> Statistics;

  /// Counts as failed a request for this version that was refused before it could be submitted.
  void count_refusal(Errc cause = Errc::invalid_argument, Arrival arrival = {}) const;

  auto default_stage() const -> Stage& { return *servables.begin()->second; }
  auto default_signature() const -> const Signature& { return default_stage().signature(); }

  /// The way in for every protocol: picks the signature and checks the names, then behaves as `Servable::submit`.
  /// Hold the version's handle until the sink completes.
  void submit(Request request, std::unique_ptr<Sink> sink) const;

  /// As `submit`, for the server's own requests: it is not counted, and does not wait for its batch to fill.
  void probe(Request request, std::unique_ptr<Sink> sink) const;
};

/// Keeps a version loaded for as long as a request needs it.
using ModelHandle = std::shared_ptr<const ModelVersion>;

}  // namespace portico
