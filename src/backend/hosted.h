#pragma once

// Models that run outside this process. No thread of the server's runs them or waits for them: each instance takes a
// batch when it is free, and answers in its own time.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "backend/engine.h"
#include "backend/model_caller.h"
#include "backend/servable.h"

namespace portico {

struct HostOptions {
  std::string name;
  std::int64_t version = 1;
  std::string interpreter;  ///< Empty for the usual one.
  std::string device = "cpu";
  unsigned threads = 1;  ///< The cores that one run may use.
  std::map<std::string, std::string> properties;

  unsigned instance = 0;
  std::shared_ptr<ModelCaller> models;      ///< Without it, the model can call no other.
  std::size_t most_open_calls = 1024;       ///< Those that it has taken and not yet ended.
  std::size_t largest_message = 1UZ << 30;  ///< What it may send at once.
  std::stop_token give_up;                  ///< Cuts a load short.
  Duration longest_load = std::chrono::minutes{10};
};

/// What an instance says of its model, once that has loaded.
struct HostedFacts {
  std::map<std::string, Signature> signatures;  ///< By name. The default, "", is always there.
  Result<void> independent_rows;                ///< As in `GraphFacts`.
  bool takes_any_calls_together = false;        ///< It never joins them, so they need not be alike.
  bool checks_readiness = false;

  /// From a model that completes its own settings: the most rows in a request, or 0 if axis 0 holds none.
  std::optional<std::int64_t> max_rows;
  std::vector<std::string> notes;
};

auto have_same_tensors(const HostedFacts& first, const HostedFacts& second) -> bool;

/// A request that fits its signature, and lasts as long as its sink. The sink takes any outputs in any order.
struct Call {
  const Request* request;
  std::unique_ptr<Sink> sink;
};

/// Where a model's instances get their work. Each is known by its thread's executor. Callable from any thread.
class WorkSource {
 public:
  virtual ~WorkSource() = default;

  /// The next batch, whose calls must all be ended on one thread. If there is none, `instance` is woken with an empty
  /// task when there may be.
  virtual auto take(Executor& instance) -> std::vector<Call> = 0;

  /// The instance is not to be woken any more.
  virtual void withdraw(Executor& instance) = 0;

  /// Why the instance cannot serve for the time being, or nothing if it can again. While none can, requests fail.
  virtual void set_fault(Executor& instance, std::optional<Error> fault) = 0;

  /// The `callers` for the requests that an instance makes and waits for, while it runs a batch that had these.
  /// The instance counts as occupied until it drops `handle`.
  struct Occupation {
    std::shared_ptr<const CallChain> chain;
    std::shared_ptr<const void> handle;
  };
  virtual auto occupy(std::span<const std::shared_ptr<const CallChain>> callers) -> Occupation = 0;

  /// Whether this is the work of a load, which would wait for ever for another load.
  virtual auto is_warm_up() const -> bool = 0;
};

/// One running copy of a model. If it ends by accident, its calls fail and it starts again. Destroying it fails its
/// calls too, and waits a while for the model to close.
class Instance {
 public:
  virtual ~Instance() = default;

  /// Waits for the load. Call it once, and the others only if it succeeds.
  virtual auto await_facts() -> Result<HostedFacts> = 0;

  /// Takes its work from `source` from now on.
  virtual void serve(std::shared_ptr<WorkSource> source) = 0;

  /// Asks the model. Never blocks.
  virtual void check_ready(ModelCaller::Done done) = 0;
};

/// Making one is free. It must outlive its instances. Callable from any thread.
class HostedEngine {
 public:
  virtual ~HostedEngine() = default;

  virtual auto name() const -> std::string_view = 0;
  virtual auto reads(Format format) const -> bool = 0;

  /// Returns at once, so that several instances can load side by side.
  virtual auto start(const ModelFile& file, HostOptions options) -> Result<std::unique_ptr<Instance>> = 0;

  /// What the format's own code says of a file, as JSON. It waits for that, and loads no model.
  virtual auto describe(const ModelFile& file, const HostOptions& options) -> Result<std::string> = 0;

  /// Ends every instance as its destructor would. After that, no thread of the engine's runs and no instance starts.
  virtual void stop() = 0;
};

}  // namespace portico
