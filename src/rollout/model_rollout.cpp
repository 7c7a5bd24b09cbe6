#include "rollout/model_rollout.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/log.h"
#include "base/text.h"
#include "rollout/callee_stamp.h"

namespace portico {
namespace {

using Files = VersionFacts::Files;

}  // namespace

auto ModelRollout::Version::has_settled(const std::filesystem::path& place) -> bool {
  Stamp stamp = stamp_version(place);
  for (const std::filesystem::path& file : needs.part_files) stamp += stamp_version(file);
  return settling.observe(stamp);
}

void ModelRollout::look(const ModelEntry& entry, Look look) {
  look_ = look;
  first_failure_.reset();
  was_interrupted_ = false;
  look_at_outline(entry);
  look_at_versions();
  if (look == Look::asked) publish();
}

auto ModelRollout::outline_has_settled() -> bool {
  outline_is_changing_ = !outline_.observe(stamp_outline(watched_, settings_)) && look_ == Look::routine;
  return !outline_is_changing_;
}

void ModelRollout::look_at_outline(const ModelEntry& entry) {
  watched_ = entry.watched;
  watched_.append_range(named_files_);
  settings_ = entry.settings;
  if (!outline_has_settled()) return;
  if (std::exchange(planned_at_, outline_.last()) == outline_.last() && !plan_error_ && look_ == Look::routine) return;

  auto plan = entry.read_plan();
  plan_error_ = plan ? std::nullopt : std::optional{plan.error()};
  if (!plan) return;
  plan_ = *std::move(plan);
  for (auto& [number, version] : versions_) {
    if (version.files == Files::tried) version.files = Files::untried;
    if (look_ == Look::asked) version.failed_from.reset();
    if (!plan_.versions.contains(number)) version.files = Files::absent;
  }
}

void ModelRollout::look_at_versions() {
  for (const auto& [number, place] : plan_.versions) {
    Version& version = versions_[number];
    // Reading costs little, and what it missed may be a file that no stamp covers.
    const bool was_unreadable = version.error && !version.failed_from;
    if (!version.has_settled(place) && look_ == Look::routine) {
      version.files = Files::changing;
    } else if (version.files != Files::tried || was_unreadable) {
      version.files = Files::untried;
    }
  }
}

auto ModelRollout::look_at_callees() -> bool {
  bool has_changed = false;
  for (Version& version : std::views::values(versions_)) {
    if (version.files != Files::tried) continue;
    const Stamp stamp = stamp_callees(version.needs.callees, catalog_);
    if (std::exchange(version.needs.callees_seen, stamp) == stamp) continue;
    version.files = Files::untried;
    has_changed = true;
  }
  return has_changed;
}

auto ModelRollout::advance(const std::stop_token& give_up, const LoadCallees& load_callees) -> Result<void> {
  while (!plan_error_ && !outline_is_changing_ && !give_up.stop_requested()) {
    move_aliases();
    const auto step = next_step(plan_.policy, pinned(), facts());
    if (!step) break;
    step->action == Step::Action::load ? load(step->version, load_callees) : unload(step->version);
  }
  std::erase_if(versions_, [](const auto& entry) {
    const Version& version = entry.second;
    return version.files == Files::absent && !version.model && version.retired.expired();
  });
  if (!outline_is_changing_) set_problem(plan_error_.or_else([this] { return clash_ ? clash_ : missing_version(); }));
  publish();
  const bool only_lacks_versions = default_ && !plan_error_ && !clash_;
  if (const auto& failure = problem_ && !only_lacks_versions ? problem_ : first_failure_) return Failure{*failure};
  return {};
}

void ModelRollout::load(std::int64_t number, const LoadCallees& load_callees) {
  Version& version = versions_.at(number);
  const std::filesystem::path& place = plan_.versions.at(number);
  auto spec = plan_.read_version(number, place);
  if (!outline_has_settled()) return;
  if (!spec) {
    version.failed_from.reset();
    record_failure(number, spec.error());
    return;
  }
  spec->name = name_;
  spec->version = number;
  watch_files_of(*spec);

  Needs& needs = version.needs;
  // The last look did not cover the files of parts that were unknown then.
  if (auto files = files_of_parts(*spec); files != needs.part_files) {
    needs.part_files = std::move(files);
    if (!version.has_settled(place) && look_ == Look::routine) {
      version.files = Files::changing;
      return;
    }
  }
  needs.callees = models_called_by(*spec);
  const Result<void> may_load = load_callees ? load_callees(needs.callees) : Result<void>{};
  needs.callees_seen = stamp_callees(needs.callees, catalog_);

  Origin origin{*spec, version.settling.last(), needs.callees_seen};
  if (origin == version.serving_from) version.error.reset();
  if (origin == version.serving_from || origin == version.failed_from) {
    version.files = Files::tried;
    return;
  }

  publish();
  auto model = may_load.and_then([&] { return load_(*std::move(spec)); });
  // Half of one model and half of another may load without complaint.
  if (!version.has_settled(place)) {
    version.files = Files::changing;
    was_interrupted_ = true;
  } else if (model) {
    serve(number, *std::move(model), std::move(origin));
  } else {
    // If only the models that it calls have changed, the version that serves is as broken as the new one.
    if (const auto& old = version.serving_from; old && old->spec == origin.spec && old->files == origin.files) {
      unload(number);
    }
    version.failed_from = std::move(origin);
    record_failure(number, model.error());
  }
}

void ModelRollout::watch_files_of(const ModelSpec& spec) {
  for (const OutputSettings& output : std::views::values(spec.outputs)) {
    if (output.labels) named_files_.insert(output.labels->origin);
  }
  for (const SharedPipeline& pipeline : std::views::values(spec.pipelines)) {
    named_files_.insert_range(pipeline.spec->watched);
  }
}

void ModelRollout::serve(std::int64_t number, ModelHandle model, Origin origin) {
  for (const std::string& note : model->spec.notes) {
    if (noted_.insert(note).second) log::warning("model {}: {}", quote(name_), note);
  }
  if (catalog_.is_ready()) log::info("model {} version {} is serving", quote(name_), number);
  Version& version = versions_.at(number);
  version = {.files = Files::tried,
             .settling = version.settling,
             .needs = version.needs,
             .model = std::move(model),
             .was_served = true,
             .serving_from = std::move(origin)};
}

void ModelRollout::unload(std::int64_t number) {
  Version& version = versions_.at(number);
  log::info("model {} version {} is out of service", quote(name_), number);
  version = {.files = version.files == Files::tried ? Files::untried : version.files,
             .settling = version.settling,
             .needs = version.needs,
             .retired = version.model,
             .was_served = true};
  publish();
}

void ModelRollout::record_failure(std::int64_t number, const Error& error) {
  Version& version = versions_.at(number);
  version.files = Files::tried;
  if (!first_failure_) first_failure_ = error;
  if (std::exchange(version.error, error) == error) return;
  if (version.model) {
    log::error("model {} version {} has changed, but serves as it was: {}", quote(name_), number, error.message);
  } else if (plan_.versions.size() > 1) {
    log::error("model {} version {} cannot be served: {}", quote(name_), number, error.message);
  } else {
    log::error("model {} cannot be served: {}", quote(name_), error.message);
  }
}

void ModelRollout::set_problem(std::optional<Error> problem) {
  if (std::exchange(problem_, std::move(problem)) == problem_ || !problem_) return;
  log::error("model {} {}: {}", quote(name_), is_empty() ? "cannot be served" : "serves what it can",
             problem_->message);
}

void ModelRollout::retire() {
  for (auto& [number, version] : versions_) {
    if (version.model) unload(number);
    version.files = Files::absent;
    version.failed_from.reset();
    version.error.reset();
  }
  plan_ = {};
  aliases_.clear();
  planned_at_.reset();
  plan_error_.reset();
  problem_.reset();
  outline_is_changing_ = false;
  publish();
}

/// An alias stays with a version that serves until its new one does.
void ModelRollout::move_aliases() {
  const auto serves = [this](std::int64_t number) { return versions_.contains(number) && versions_.at(number).model; };
  Aliases moved;
  for (const auto& [alias, target] : plan_.aliases) {
    const auto old = aliases_.find(alias);
    moved[alias] = !serves(target) && old != aliases_.end() && serves(old->second) ? old->second : target;
  }
  aliases_ = std::move(moved);
}

auto ModelRollout::missing_version() const -> std::optional<Error> {
  const auto missing = [this](std::string_view naming, std::int64_t number) {
    return fail(Errc::not_found, "{} version {}, which is not there; the versions are {}", naming, number,
                std::vector{std::from_range, std::views::keys(plan_.versions)})
        .error();
  };
  if (plan_.policy.kind == VersionPolicy::Kind::listed) {
    for (const std::int64_t number : plan_.policy.numbers) {
      if (!plan_.versions.contains(number)) return missing("its settings ask for", number);
    }
  }
  for (const auto& [alias, number] : plan_.aliases) {
    if (!plan_.versions.contains(number)) return missing(std::format("the alias {} names", quote(alias)), number);
  }
  if (!plan_.versions.empty()) return std::nullopt;
  return Error{Errc::not_found, "it has no version; put its files in a folder named 1"};
}

auto ModelRollout::is_settling() const -> bool {
  return outline_is_changing_ || std::ranges::contains(std::views::values(versions_), Files::changing, &Version::files);
}

auto ModelRollout::is_empty() const -> bool {
  return std::ranges::none_of(std::views::values(versions_),
                              [](const Version& version) { return version.model || !version.retired.expired(); });
}

auto ModelRollout::facts() const -> VersionTable {
  VersionTable table;
  for (const auto& [number, version] : versions_) {
    table[number] = {.files = version.files, .serving = version.model != nullptr, .is_default = number == default_};
  }
  return table;
}

auto ModelRollout::pinned() const -> VersionSet {
  VersionSet pinned{std::from_range, std::views::values(plan_.aliases)};
  pinned.insert_range(std::views::values(aliases_));
  return pinned;
}

void ModelRollout::publish() {
  const VersionTable table = facts();
  const VersionSet chosen = chosen_versions(plan_.policy, table);
  const VersionSet aliased = pinned();
  ModelStatus status{.aliases = aliases_, .error = problem_};
  for (const auto& [number, version] : versions_) {
    using enum VersionState;
    const bool is_wanted = chosen.contains(number) || aliased.contains(number);
    if (version.model) {
      status.versions[number] = {serving, version.model, version.error};
    } else if (is_wanted && version.files == Files::untried && !version.error && !plan_error_) {
      status.versions[number] = {loading};
    } else if (version.error) {
      status.versions[number] = {failed, nullptr, version.error};
    } else if (version.was_served) {
      status.versions[number] = {version.retired.expired() ? unloaded : unloading};
    }
  }
  status.default_version = default_ = default_version(plan_.policy, table);
  catalog_.publish(name_, std::move(status));
}

}  // namespace portico
