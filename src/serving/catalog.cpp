#include "serving/catalog.h"

#include <algorithm>
#include <mutex>
#include <ranges>
#include <utility>

#include "base/text.h"

namespace portico {

void Catalog::set(const std::string& name, std::int64_t version, Result<ModelHandle> state) {
  if (!state) state = Failure{about_model(name, {Errc::unavailable, std::move(state.error().message)})};
  const std::scoped_lock lock{mutex_};
  std::swap(models_[name][version], state);  // What it replaces is freed outside the lock.
}

auto Catalog::find(std::string_view name, std::string_view version) const -> Result<ModelHandle> {
  const std::shared_lock lock{mutex_};
  const auto model = models_.find(name);
  if (model == models_.end()) {
    return fail(Errc::not_found, "there is no model {}; the models are {}", quote(name),
                quote_all(std::views::keys(models_)));
  }

  const Versions& versions = model->second;
  if (!version.empty()) {
    const auto number = parse_number<std::int64_t>(version);
    if (const auto named = number ? versions.find(*number) : versions.end(); named != versions.end())
      return named->second;
    if (number != 0) {
      return fail(Errc::not_found, "model {} has no version {}; its versions are {}", quote(name), quote(version),
                  std::views::keys(versions));
    }
  }
  const auto serving = std::ranges::find_if(versions, [](const auto& entry) { return entry.second.has_value(); });
  return (serving != versions.end() ? serving : versions.begin())->second;
}

auto Catalog::serving_versions(std::string_view name) const -> std::vector<std::int64_t> {
  const std::shared_lock lock{mutex_};
  std::vector<std::int64_t> serving;
  if (const auto model = models_.find(name); model != models_.end()) {
    for (const auto& [number, state] : std::views::reverse(model->second)) {
      if (state) serving.push_back(number);
    }
  }
  return serving;
}

auto Catalog::is_ready() const -> bool {
  const std::shared_lock lock{mutex_};
  return ready_;
}

void Catalog::mark_ready() {
  std::unique_lock lock{mutex_};
  ready_ = true;
  std::vector<Task> tasks = std::exchange(awaiting_ready_, {});
  lock.unlock();
  for (Task& task : tasks) task();
}

void Catalog::when_ready(Task task) {
  if (const std::scoped_lock lock{mutex_}; !ready_) {
    awaiting_ready_.push_back(std::move(task));
    return;
  }
  task();
}

auto about_model(std::string_view name, const Error& error) -> Error { return error.within("model " + quote(name)); }

}  // namespace portico
