#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "rollout/file_stamp.h"
#include "rollout/next_step.h"
#include "rollout/source.h"
#include "serving/catalog.h"
#include "serving/pipeline_spec.h"

namespace portico {

using LoadModel = std::function<Result<ModelHandle>(ModelSpec)>;

/// Brings up to date the models that a pipeline calls. Fails only if one of them is waiting for that pipeline.
using LoadCallees = std::function<Result<void>(const std::vector<ModelReference>&)>;

enum class Look {
  routine,  ///< Act only on files that are as they were at the last look.
  asked,    ///< Someone says that the files are complete: act at once, and try failures again.
};

/// Keeps one model's versions in step with its files, and its entry in the catalog in step with those.
/// Each problem and note is logged once. One thread at a time may use it.
class ModelRollout {
 public:
  ModelRollout(std::string name, Catalog& catalog, const LoadModel& load)
      : name_{std::move(name)}, catalog_{catalog}, load_{load} {}

  /// Finds what has changed, and shows the versions that `advance` will load as loading.
  void look(const ModelEntry& entry, Look look);

  /// Loads and unloads until nothing is left to do. Gives the first failure since the last look.
  auto advance(const std::stop_token& give_up, const LoadCallees& load_callees = {}) -> Result<void>;

  /// Has `advance` load again the pipelines whose models have come, gone or changed their tensors. Says if there are
  /// any.
  auto look_at_callees() -> bool;

  auto name() const -> const std::string& { return name_; }

  /// Takes every version out of service and forgets its files.
  void retire();

  /// Call it when one of the model's handles has been dropped for the last time.
  void on_freed() { publish(); }

  /// A problem to show although the model serves: another source has its name.
  void set_clash(std::optional<Error> clash) { clash_ = std::move(clash); }

  /// Whether files that it has yet to act on were changing.
  auto is_settling() const -> bool;

  /// Whether files changed under a load, which was therefore thrown away.
  auto was_interrupted() const -> bool { return was_interrupted_; }

  /// Whether nothing of it is in memory.
  auto is_empty() const -> bool;

 private:
  /// What a load was made from.
  struct Origin {
    ModelSpec spec;
    std::optional<Stamp> files;
    Stamp callees = 0;

    auto operator==(const Origin&) const -> bool = default;
  };

  /// What a pipeline needed when it was last read.
  struct Needs {
    std::vector<std::filesystem::path> part_files;
    std::vector<ModelReference> callees;
    Stamp callees_seen = 0;
  };

  struct Version {
    VersionFacts::Files files = VersionFacts::Files::absent;
    Settling settling;
    Needs needs;
    ModelHandle model;
    std::weak_ptr<const ModelVersion> retired;
    bool was_served = false;
    std::optional<Origin> serving_from;
    std::optional<Origin> failed_from;
    std::optional<Error> error;

    /// Whether its files are as they were at the last look.
    auto has_settled(const std::filesystem::path& place) -> bool;
  };

  auto outline_has_settled() -> bool;
  void look_at_outline(const ModelEntry& entry);
  void look_at_versions();
  void watch_files_of(const ModelSpec& spec);
  void load(std::int64_t number, const LoadCallees& load_callees);
  void serve(std::int64_t number, ModelHandle model, Origin origin);
  void unload(std::int64_t number);
  void record_failure(std::int64_t number, const Error& error);
  void set_problem(std::optional<Error> problem);
  void move_aliases();
  auto missing_version() const -> std::optional<Error>;
  auto facts() const -> VersionTable;
  auto pinned() const -> VersionSet;
  void publish();

  std::string name_;
  Catalog& catalog_;
  const LoadModel& load_;

  Look look_ = Look::asked;
  std::vector<std::filesystem::path> watched_;
  std::set<std::filesystem::path> named_files_;  ///< Such as labels, which the settings may place anywhere.
  std::string settings_;
  Settling outline_;
  bool outline_is_changing_ = false;
  std::optional<Stamp> planned_at_;
  std::optional<Error> plan_error_;

  ModelPlan plan_;  ///< The last that could be read.
  std::map<std::int64_t, Version> versions_;
  Aliases aliases_;
  std::optional<std::int64_t> default_;
  std::optional<Error> clash_;
  std::optional<Error> problem_;
  std::optional<Error> first_failure_;
  bool was_interrupted_ = false;
  std::set<std::string> noted_;
};

}  // namespace portico
