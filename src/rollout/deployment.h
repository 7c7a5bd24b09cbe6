#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "rollout/loader_thread.h"
#include "rollout/model_rollout.h"
#include "rollout/settings.h"
#include "rollout/source.h"
#include "serving/catalog.h"
#include "serving/model_control.h"

namespace portico {

/// Keeps the catalog in step with the sources, on a thread of its own. Model handles must be dropped before it is
/// destroyed.
class Deployment final : public ModelControl {
 public:
  Deployment(std::vector<Source> sources, RolloutSettings settings, Catalog& catalog, LoadModel load);
  ~Deployment() override;

  /// Waits until the models asked for at start have been tried, then begins to poll.
  auto start(const std::stop_token& give_up) -> Result<void>;

  /// Begins no more loads. Later calls fail, and what is loaded keeps serving.
  void request_stop() { stopping_.request_stop(); }

  /// Also waits for the load in progress, if any.
  void stop();

  void add_source(Source source, Done done);
  void load(std::string name, Done done) override;
  void unload(std::string name, Done done) override;
  void reload(Done done) override;
  auto available() const -> std::vector<std::string> override;

 private:
  struct Feed {
    Source source;
    std::optional<std::vector<ModelEntry>> entries;  ///< From the last listing that succeeded.
    std::optional<Error> error;
  };

  struct Model {
    ModelRollout rollout;
    std::optional<ModelEntry> entry;  ///< Absent while no source lists it.
    bool is_wanted = false;
    bool was_missing = false;  ///< At the last look.
  };

  /// One round of looking at models and acting on what is found.
  struct Pass {
    Look look;
    std::set<const Model*> seen;
    std::vector<std::string> waiting;  ///< Pipelines, each for the one after it.
  };

  void run(Done done, std::move_only_function<Result<void>()> job);
  auto load_at_start() -> Result<void>;
  auto list_sources() -> Result<void>;
  auto list(Feed& feed) const -> Result<void>;
  auto find(const std::string& name) -> Result<Model*>;
  auto update_all(Look look) -> Result<void>;
  auto update(const std::vector<Model*>& models, Look look) -> Result<void>;
  auto advance(Model& model, Pass& pass) -> Result<void>;
  auto load_callees(const std::vector<ModelReference>& callees, Pass& pass) -> Result<void>;
  auto await_copy(Model& model, const LoadCallees& load_callees) -> Result<void>;
  void update_callers();
  void retire_missing(Look look);
  auto load_and_track(ModelSpec spec) -> Result<ModelHandle>;
  void free_dropped();
  void check_readiness();
  void schedule();
  void on_timer();

  RolloutSettings settings_;
  Catalog& catalog_;
  LoadModel load_model_;
  LoadModel tracked_load_{[this](ModelSpec spec) { return load_and_track(std::move(spec)); }};
  std::stop_source stopping_;

  mutable std::mutex sources_mutex_;  // For `available`; only the loader's thread changes the list.
  std::vector<Feed> feeds_;

  std::mutex dropped_mutex_;
  std::vector<ModelHandle> dropped_;  // By their last users, and yet to be freed.

  // Only the loader's thread uses these.
  std::map<std::string, Model> models_;
  bool has_started_ = false;
  TimePoint next_poll_ = never;
  TimePoint next_release_ = never;

  LoaderThread thread_;
};

}  // namespace portico
