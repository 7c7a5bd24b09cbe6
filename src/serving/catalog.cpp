#include "serving/catalog.h"

#include <array>
#include <mutex>
#include <ranges>
#include <shared_mutex>
#include <utility>

#include "base/text.h"

namespace portico {
namespace {

auto unavailable(std::string_view name, std::string_view reason) -> Failure {
  return fail(Errc::unavailable, "model {}: {}", quote(name), reason);
}

auto failed(std::string_view name, const Error& error) -> Failure {
  return unavailable(name, "it failed to load: " + error.message);
}

auto answer_of(std::string_view name, std::int64_t number, const VersionStatus& version) -> Result<ModelHandle> {
  if (version.state == VersionState::serving) return version.model;
  if (version.state == VersionState::loading) return unavailable(name, "it is still loading");
  if (version.state == VersionState::failed) return failed(name, *version.error);
  return fail(Errc::not_found, "version {} of model {} has been unloaded", number, quote(name));
}

auto find_default(std::string_view name, const ModelStatus& model) -> Result<ModelHandle> {
  if (model.default_version) return model.versions.at(*model.default_version).model;
  const auto states = std::views::values(model.versions);
  if (std::ranges::contains(states, VersionState::loading, &VersionStatus::state)) {
    return unavailable(name, "it is still loading");
  }
  if (const auto problem = model.problem()) return failed(name, *problem);
  return fail(Errc::not_found, "model {} is not loaded", quote(name));
}

auto no_such_model(std::string_view name, const ModelStatuses& models, const Grant& grant) -> Failure {
  const auto covered = std::bind_front(&Grant::covers, &grant);
  const std::vector<std::string_view> visible{std::from_range, std::views::keys(models) | std::views::filter(covered)};
  return fail(Errc::not_found, "there is no model {}{}", quote(name),
              visible.empty() ? "" : "; the models are " + quote_all(visible));
}

auto no_such_version(std::string_view name, std::string_view version, const ModelStatus& model) -> Failure {
  std::vector<std::int64_t> numbers;
  for (const auto& [number, status] : std::views::reverse(model.versions)) {
    if (status.state != VersionState::unloading && status.state != VersionState::unloaded) numbers.push_back(number);
  }
  return fail(Errc::not_found, "model {} has no version {}; its versions are {}{}", quote(name), quote(version),
              numbers, model.aliases.empty() ? "" : " and its aliases " + quote_all(std::views::keys(model.aliases)));
}

}  // namespace

auto name_of(VersionState state) -> std::string_view {
  return std::array{"loading", "serving", "unloading", "unloaded", "failed"}.at(std::to_underlying(state));
}

auto ModelStatus::problem() const -> std::optional<Error> {
  if (error) return error;
  for (const VersionStatus& version : std::views::values(versions) | std::views::reverse) {
    if (version.error) return version.error;
  }
  return std::nullopt;
}

void Catalog::publish(const std::string& name, ModelStatus status) {
  const std::scoped_lock lock{mutex_};
  std::swap(models_[name], status);  // What it replaces is freed outside the lock.
}

void Catalog::remove(const std::string& name) {
  ModelStatuses::node_type removed;
  const std::scoped_lock lock{mutex_};
  removed = models_.extract(name);
}

auto Catalog::find(std::string_view name, std::string_view version, const Grant& grant) const -> Result<ModelHandle> {
  PORTICO_TRY(grant.check_covers(name));
  const std::shared_lock lock{mutex_};
  const auto found = models_.find(name);
  if (found == models_.end()) return no_such_model(name, models_, grant);
  const ModelStatus& model = found->second;
  if (version.empty()) return find_default(name, model);

  const auto alias = model.aliases.find(version);
  const auto number = alias != model.aliases.end() ? alias->second : parse_number<std::int64_t>(version);
  if (number && model.versions.contains(*number)) return answer_of(name, *number, model.versions.at(*number));
  if (version == "0") return find_default(name, model);
  return no_such_version(name, version, model);
}

auto Catalog::serving_versions(std::string_view name) const -> std::vector<std::int64_t> {
  const std::shared_lock lock{mutex_};
  std::vector<std::int64_t> serving;
  if (const auto model = models_.find(name); model != models_.end()) {
    for (const auto& [number, version] : model->second.versions) {
      if (version.state == VersionState::serving) serving.push_back(number);
    }
  }
  return serving;
}

auto Catalog::status_of(std::string_view name) const -> std::optional<ModelStatus> {
  const std::shared_lock lock{mutex_};
  const auto model = models_.find(name);
  return model == models_.end() ? std::nullopt : std::optional{model->second};
}

auto Catalog::statuses() const -> ModelStatuses {
  const std::shared_lock lock{mutex_};
  return models_;
}

auto Catalog::size() const -> std::size_t {
  const std::shared_lock lock{mutex_};
  return models_.size();
}

auto Catalog::is_ready() const -> bool { return starting_.stop_requested() && !draining_.stop_requested(); }

auto about_model(std::string_view name, const Error& error) -> Error { return error.within("model " + quote(name)); }

}  // namespace portico
