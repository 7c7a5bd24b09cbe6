#include "pull/puller.h"

#include <algorithm>
#include <condition_variable>
#include <filesystem>
#include <system_error>
#include <utility>

#include "base/log.h"
#include "base/text.h"
#include "pull/pull.h"
#include "repository/remote.h"

namespace portico {
namespace {

auto has_copy(const std::string& address) -> bool {
  std::error_code ignored;
  return std::filesystem::is_directory(remote::folder_of(address), ignored);
}

}  // namespace

Puller::Puller(PullSettings settings, const std::optional<std::string>& models_python)
    : settings_{std::move(settings)} {
  if (settings_.python.empty()) settings_.python = models_python.value_or("");
}

auto Puller::explaining(Source source) -> Source {
  if (!source.remotes) return source;
  source.list = [this, list = source.list, remotes = source.remotes] -> Result<std::vector<ModelEntry>> {
    auto entries = list();
    if (!entries) {
      for (const std::string& address : remotes()) PORTICO_TRY(check_copy(address));
      return entries;
    }
    for (ModelEntry& entry : *entries) {
      const Result<void> copy = entry.remote.empty() ? Result<void>{} : check_copy(entry.remote);
      if (!copy) entry.read_plan = [error = copy.error()] -> Result<ModelPlan> { return Failure{error}; };
    }
    return entries;
  };
  return source;
}

auto Puller::adopt(Source source) -> Source {
  source = explaining(std::move(source));
  if (source.remotes) remotes_.push_back(std::exchange(source.remotes, nullptr));
  return source;
}

void Puller::pull_all(const std::stop_token& give_up) {
  for (const std::string& address : addresses()) update(address, true, give_up);
}

void Puller::follow(Duration poll_interval) {
  if (remotes_.empty() || settings_.interval == Duration::zero()) return;
  const Duration pause =
      std::min(settings_.interval, poll_interval > Duration::zero() ? poll_interval : Duration::max());
  thread_ = std::jthread{[this, pause](const std::stop_token& stop) { run(stop, pause); }};
}

void Puller::run(const std::stop_token& stop, Duration pause) {
  std::mutex idle;
  std::unique_lock lock{idle};
  for (std::condition_variable_any alarm; !alarm.wait_for(lock, stop, pause, [&] { return stop.stop_requested(); });) {
    for (const std::string& address : addresses()) {
      if (next_pulls_[address] <= Clock::now()) update(address, false, stop);
    }
  }
}

auto Puller::addresses() const -> std::set<std::string> {
  std::set<std::string> all;
  for (const auto& remotes : remotes_) all.insert_range(remotes());
  return all;
}

void Puller::update(const std::string& address, bool is_at_start, const std::stop_token& give_up) {
  next_pulls_[address] = never;
  if (give_up.stop_requested() || (remote::is_on_hub(address) && has_copy(address))) return;
  const Result<void> outcome = pull({address, remote::folder_of(address), settings_.python, is_at_start}, give_up);
  if (!remote::is_on_hub(address)) next_pulls_[address] = Clock::now() + settings_.interval;
  if (give_up.stop_requested()) return;

  std::unique_lock lock{mutex_};
  const Result<void> last = std::exchange(outcomes_[address], outcome);
  lock.unlock();
  // With no copy, it is its models' failure, and is logged as such.
  if (outcome == last || !has_copy(address)) return;
  if (outcome) {
    log::info("{} can be pulled again", quote(address));
  } else {
    log::warning("{}. Its last copy stays in use", outcome.error().message);
  }
}

auto Puller::check_copy(const std::string& address) const -> Result<void> {
  if (has_copy(address)) return {};
  const std::scoped_lock lock{mutex_};
  if (const auto last = outcomes_.find(address); last != outcomes_.end()) PORTICO_TRY(last->second);
  return fail(Errc::unavailable, "{} has not been pulled yet; `portico pull` fetches it", quote(address));
}

}  // namespace portico
