#include "engines/openvino/shape_cache.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

namespace portico::vino {
namespace {

constexpr std::size_t most_remembered_shapes = 4096;

/// The replicas of one compiled model. Callable from any thread.
class Pool {
 public:
  explicit Pool(MakeReplica make) : make_{std::move(make)} {}

  auto compile() -> Result<void> {
    return make_().transform([this](std::unique_ptr<Replica> replica) { put_back(std::move(replica)); });
  }

  auto run(const Batch& batch, OutputAllocator& allocator) -> Result<std::vector<Tensor>> {
    PORTICO_ASSIGN(auto replica, take());
    auto outputs = replica->run(batch, allocator);
    put_back(std::move(replica));
    return outputs;
  }

 private:
  auto take() -> Result<std::unique_ptr<Replica>> {
    if (const std::scoped_lock lock{mutex_}; !idle_.empty()) {
      auto replica = std::move(idle_.back());
      idle_.pop_back();
      return replica;
    }
    return make_();
  }

  void put_back(std::unique_ptr<Replica> replica) {
    const std::scoped_lock lock{mutex_};
    idle_.push_back(std::move(replica));
  }

  MakeReplica make_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Replica>> idle_;
};

class ShapeCache {
 public:
  explicit ShapeCache(ShapeCacheSettings settings)
      : settings_{std::move(settings)},
        general_{settings_.general ? std::make_shared<Pool>(settings_.general) : nullptr} {}

  auto pool_for(const InputShapes& shapes) -> Result<std::shared_ptr<Pool>> {
    if (auto pool = known(shapes); !pool || *pool) return pool;
    auto pool = settings_.specialise(shapes).and_then([&](MakeReplica make) -> Result<std::shared_ptr<Pool>> {
      if (general_) return general_;
      return wait_for(shapes, std::move(make));
    });
    if (!pool && pool.error().code == Errc::invalid_argument) remember(shapes, {.refusal = pool.error()});
    if (pool && general_) remember(shapes, {.runs = 1});
    return pool;
  }

 private:
  using Turn = std::uint64_t;

  struct Compiled {
    InputShapes shapes;
    std::shared_ptr<Pool> pool;
    Turn last_run = 0;
  };

  struct Demand {
    std::size_t runs = 0;
    Turn since = 0;
    bool may_compile = true;
    std::optional<Error> refusal;
  };

  /// Null for new shapes.
  auto known(const InputShapes& shapes) -> Result<std::shared_ptr<Pool>> {
    const std::scoped_lock lock{mutex_};
    ++turn_;
    if (const auto found = std::ranges::find(compiled_, shapes, &Compiled::shapes); found != compiled_.end()) {
      found->last_run = turn_;
      return found->pool;
    }
    const auto seen = seen_.find(shapes);
    if (seen == seen_.end()) return nullptr;
    if (seen->second.refusal) return Failure{*seen->second.refusal};

    if (Demand& demand = seen->second; demand.may_compile && ++demand.runs >= runs_before_compiling) {
      if (!is_compiling_ && has_room_since(demand.since)) {
        is_compiling_ = true;
        compiler_ = std::jthread{[this, shapes] { compile_in_background(shapes); }};
      }
      demand = {.since = turn_};
    }
    return general_;
  }

  /// Shapes give way only if they were idle all the while, so more sizes than places never evict each other in turn.
  auto has_room_since(Turn since) const -> bool {
    return compiled_.size() < settings_.capacity ||
           std::ranges::any_of(compiled_, [since](const Compiled& other) { return other.last_run < since; });
  }

  void remember(const InputShapes& shapes, Demand demand) {
    const std::scoped_lock lock{mutex_};
    if (seen_.size() == most_remembered_shapes) seen_.clear();
    demand.since = turn_;
    seen_.try_emplace(shapes, std::move(demand));
  }

  /// Those who wait hold workers, so their number is limited.
  auto wait_for(const InputShapes& shapes, MakeReplica make) -> Result<std::shared_ptr<Pool>> {
    if (++waiting_ > settings_.most_waiting) {
      --waiting_;
      return fail(Errc::unavailable, "the model is being compiled for new sizes; try again shortly");
    }
    const std::scoped_lock one_at_a_time{waiting_mutex_};
    auto pool = known(shapes);
    if (pool && !*pool) pool = compile(shapes, std::move(make));
    --waiting_;
    return pool;
  }

  void compile_in_background(const InputShapes& shapes) {
    const auto compiled =
        settings_.specialise(shapes).and_then([&](MakeReplica make) { return compile(shapes, std::move(make)); });
    const std::scoped_lock lock{mutex_};
    is_compiling_ = false;
    if (const auto demand = seen_.find(shapes); demand != seen_.end()) {
      demand->second = {.since = turn_, .may_compile = compiled.has_value()};
    }
  }

  auto compile(const InputShapes& shapes, MakeReplica make) -> Result<std::shared_ptr<Pool>> {
    auto pool = std::make_shared<Pool>(std::move(make));
    PORTICO_TRY(pool->compile());

    Compiled evicted;  // Freed after the lock is released.
    const std::scoped_lock lock{mutex_};
    if (compiled_.size() < settings_.capacity) compiled_.emplace_back();
    evicted = std::exchange(*std::ranges::min_element(compiled_, {}, &Compiled::last_run), {shapes, pool, turn_});
    return pool;
  }

  ShapeCacheSettings settings_;
  std::shared_ptr<Pool> general_;

  std::mutex mutex_;
  Turn turn_ = 0;
  std::vector<Compiled> compiled_;
  std::map<InputShapes, Demand> seen_;
  bool is_compiling_ = false;

  std::atomic<unsigned> waiting_ = 0;
  std::mutex waiting_mutex_;

  std::jthread compiler_;  ///< Last, so that it ends first.
};

class CacheReplica final : public Replica {
 public:
  explicit CacheReplica(std::shared_ptr<ShapeCache> cache) : cache_{std::move(cache)} {}

  auto run(const Batch& batch, OutputAllocator& allocator) -> Result<std::vector<Tensor>> override {
    shapes_.clear();
    for (const Tensor* input : batch.inputs) shapes_.push_back(input->shape);
    PORTICO_ASSIGN(const auto pool, cache_->pool_for(shapes_));
    return pool->run(batch, allocator);
  }

 private:
  std::shared_ptr<ShapeCache> cache_;
  InputShapes shapes_;
};

}  // namespace

auto cache_shapes(ShapeCacheSettings settings) -> MakeReplica {
  PORTICO_CHECK(settings.general || settings.capacity > 0);
  return [cache = std::make_shared<ShapeCache>(std::move(settings))] { return std::make_unique<CacheReplica>(cache); };
}

}  // namespace portico::vino
