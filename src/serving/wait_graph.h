#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "backend/servable.h"

namespace portico {

/// Knows which occupied instances are waiting for which models' queues, so that a request that could never be served
/// is refused. It must outlive its handles. Callable from any thread.
class WaitGraph {
 public:
  /// Known by its address.
  struct Model {
    unsigned instances;
  };

  /// What it stands for lasts until it is dropped.
  using Handle = std::shared_ptr<const void>;

  /// An instance is running a batch that had these `callers`, and its own requests carry `chain`.
  auto occupy(const Model& model, const CallChain& chain, std::span<const std::shared_ptr<const CallChain>> callers)
      -> Handle;

  /// A request waits in the model's queue. Nothing if every instance that could take it would then wait for ever.
  auto wait_for(const Model& model, const CallChain& callers) -> std::optional<Handle>;

 private:
  using TurnIds = std::vector<std::uint64_t>;

  /// One batch on one instance.
  struct Turn {
    std::uint64_t id;
    const Model* model;
    TurnIds held_up;  ///< By whatever holds up this one, which is among them.
  };

  struct Wait {
    const Model* model;
    TurnIds held_up;
  };

  // These need the lock.
  auto held_up_by(const CallChain& callers) const -> TurnIds;
  auto is_stuck(const Model& model) const -> bool;

  std::mutex mutex_;
  std::map<const CallChain*, Turn> turns_;
  std::list<Wait> waits_;
  std::uint64_t last_id_ = 0;
};

}  // namespace portico
