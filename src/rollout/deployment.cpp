#include "rollout/deployment.h"

#include <algorithm>
#include <chrono>
#include <future>
#include <new>
#include <ranges>
#include <set>
#include <span>
#include <thread>
#include <utility>

#include "base/log.h"
#include "base/text.h"

namespace portico {
namespace {

using namespace std::chrono_literals;

/// Files count as complete once they have been left alone for this long, or for a poll interval if that is shorter.
constexpr Duration longest_settling = 1s;

/// A load that was asked for waits this long for a copy to end. No other model can load meanwhile.
constexpr Duration longest_copy = 10s;

/// Long enough for the workers to have let go of a freed model too.
constexpr Duration release_delay = 50ms;

auto can_answer(const ModelStatus& model) -> bool { return model.default_version.has_value(); }

auto blocks_readiness(const ModelStatus& model) -> bool {
  const auto problem = model.problem();
  return !can_answer(model) && problem && problem->code != Errc::unsupported;
}

auto name_clash() -> Error {
  return {Errc::invalid_argument, "a later source has this name too, and is not served; name it with NAME=PATH"};
}

auto load_within_memory(const LoadModel& load, ModelSpec spec) -> Result<ModelHandle> try {
  return load(std::move(spec));
} catch (const std::bad_alloc&) {
  return fail(Errc::unavailable, "there is not enough memory to load it; free some, and load it again");
}

void keep_first(Result<void>& outcome, Result<void> next) {
  if (outcome) outcome = std::move(next);
}

}  // namespace

Deployment::Deployment(std::vector<Source> sources, RolloutSettings settings, Catalog& catalog, LoadModel load)
    : settings_{std::move(settings)}, catalog_{catalog}, load_model_{std::move(load)} {
  for (Source& source : sources) feeds_.push_back({std::move(source)});
}

Deployment::~Deployment() {
  stop();
  models_.clear();  // Their handles come back through `thread_`.
}

auto Deployment::start(const std::stop_token& give_up) -> Result<void> {
  const std::stop_callback pass_on{give_up, [this] { request_stop(); }};
  std::promise<Result<void>> promise;
  auto outcome = promise.get_future();
  run([promise = std::move(promise)](Result<void> result) mutable { promise.set_value(std::move(result)); },
      [this] { return load_at_start(); });
  return outcome.get();
}

void Deployment::stop() {
  request_stop();
  thread_.finish();
}

void Deployment::add_source(Source source, Done done) {
  run(std::move(done), [this, source = std::move(source)] -> Result<void> {
    PORTICO_ASSIGN(const auto entries, source.list());
    for (const ModelEntry& entry : entries) {
      if (find(entry.name)) return invalid("another source has a model {}; use NAME=PATH", quote(entry.name));
    }
    std::unique_lock lock{sources_mutex_};
    feeds_.push_back({source, entries});
    lock.unlock();

    std::ignore = list_sources();
    std::vector<Model*> added;
    for (const ModelEntry& entry : entries) {
      PORTICO_ASSIGN(added.emplace_back(), find(entry.name));
      added.back()->is_wanted = true;
    }
    return update(added, Look::asked);
  });
}

void Deployment::load(std::string name, Done done) {
  run(std::move(done), [this, name = std::move(name)] -> Result<void> {
    std::ignore = list_sources();
    PORTICO_ASSIGN(Model * model, find(name));
    model->is_wanted = true;
    return update({model}, Look::asked).transform_error([&](const Error& error) { return about_model(name, error); });
  });
}

void Deployment::unload(std::string name, Done done) {
  run(std::move(done), [this, name = std::move(name)] -> Result<void> {
    const auto model = models_.find(name);
    if (model == models_.end()) return find(name).transform([](Model*) {});
    if (std::exchange(model->second.is_wanted, false)) model->second.rollout.retire();
    return {};
  });
}

void Deployment::reload(Done done) {
  run(std::move(done), [this] {
    Result<void> outcome = list_sources();
    keep_first(outcome, update_all(Look::asked));
    return outcome;
  });
}

auto Deployment::available() const -> std::vector<std::string> {
  std::unique_lock lock{sources_mutex_};
  const std::vector sources{std::from_range, feeds_ | std::views::transform(&Feed::source)};
  lock.unlock();

  std::set<std::string> names;
  for (const Source& source : sources) {
    for (const ModelEntry& entry : source.list().value_or({})) names.insert(entry.name);
  }
  return {std::from_range, names};
}

void Deployment::run(Done done, std::move_only_function<Result<void>()> job) {
  thread_.post([this, done = std::move(done), job = std::move(job)] mutable {
    const auto stopping = [] { return fail(Errc::unavailable, "the server is stopping"); };
    if (stopping_.stop_requested()) {
      done(stopping());
      return;
    }
    Result<void> outcome = job();
    update_callers();
    check_readiness();
    schedule();
    done(stopping_.stop_requested() ? stopping() : std::move(outcome));
  });
}

auto Deployment::load_at_start() -> Result<void> {
  PORTICO_TRY(list_sources());
  for (const std::string& name : settings_.only.value_or({})) {
    if (const auto model = find(name)) {
      (*model)->is_wanted = true;
    } else {
      log::error("{}; their models are {}", model.error().message, quote_all(available()));
      catalog_.publish(name, {.error = model.error()});
    }
  }
  std::ignore = update_all(Look::asked);
  has_started_ = true;
  return {};
}

auto Deployment::list_sources() -> Result<void> {
  Result<void> outcome;
  for (Model& model : std::views::values(models_)) model.entry.reset();
  for (Feed& feed : feeds_) {
    keep_first(outcome, list(feed));
    std::vector<ModelEntry> stand_in;
    if (!feed.entries && !feed.source.stand_in.empty()) {
      stand_in.push_back({.name = feed.source.stand_in,
                          .settings = feed.error->message,
                          .read_plan = [error = *feed.error] -> Result<ModelPlan> { return Failure{error}; }});
    }
    for (const ModelEntry& entry : feed.entries ? *feed.entries : stand_in) {
      const Model fresh{.rollout = {entry.name, catalog_, tracked_load_}, .is_wanted = !settings_.only};
      Model& model = models_.try_emplace(entry.name, fresh).first->second;
      model.rollout.set_clash(model.entry ? std::optional{name_clash()} : std::nullopt);
      if (!model.entry) model.entry = entry;
    }
  }
  return outcome;
}

/// A source that has never been listed fails through its stand-in, if it has one.
auto Deployment::list(Feed& feed) const -> Result<void> {
  auto entries = feed.source.list();
  if (entries) {
    feed.entries = *std::move(entries);
    feed.error.reset();
    return {};
  }
  const bool is_news = std::exchange(feed.error, entries.error()) != entries.error();
  if (!feed.entries && !feed.source.stand_in.empty()) return {};
  if (is_news && has_started_) log::error("{}. Its models stay as they were", entries.error().message);
  return Failure{entries.error()};
}

auto Deployment::find(const std::string& name) -> Result<Model*> {
  if (const auto model = models_.find(name); model != models_.end() && model->second.entry) return &model->second;
  return fail(Errc::not_found, "no source has a model {}", quote(name));
}

auto Deployment::update_all(Look look) -> Result<void> {
  std::vector<Model*> wanted;
  for (Model& model : std::views::values(models_)) {
    if (model.is_wanted && model.entry) wanted.push_back(&model);
  }
  Result<void> outcome = update(wanted, look);
  retire_missing(look);
  return outcome;
}

auto Deployment::update(const std::vector<Model*>& models, Look look) -> Result<void> {
  Pass pass{.look = look, .seen = {models.begin(), models.end()}};
  Result<void> outcome;
  for (Model* model : models) model->rollout.look(*model->entry, look);
  for (Model* model : models) keep_first(outcome, advance(*model, pass));
  return outcome;
}

auto Deployment::advance(Model& model, Pass& pass) -> Result<void> {
  const LoadCallees load = [&](const std::vector<ModelReference>& callees) { return load_callees(callees, pass); };
  pass.waiting.push_back(model.rollout.name());
  Result<void> outcome = model.rollout.advance(stopping_.get_token(), load);
  if (pass.look == Look::asked && model.rollout.was_interrupted()) outcome = await_copy(model, load);
  pass.waiting.pop_back();
  return outcome;
}

/// The pipeline's own load tells of any that is missing or has failed.
auto Deployment::load_callees(const std::vector<ModelReference>& callees, Pass& pass) -> Result<void> {
  for (const ModelReference& callee : callees) {
    if (const auto first = std::ranges::find(pass.waiting, callee.name); first != pass.waiting.end()) {
      std::string cycle;
      for (const std::string& name : std::span{first, pass.waiting.end()}) cycle += quote(name) + " calls ";
      return invalid("the pipelines form a cycle: {}{}", cycle, quote(callee.name));
    }
    Model* model = find(callee.name).value_or(nullptr);
    if (!model) continue;
    model->is_wanted = true;
    if (pass.seen.insert(model).second) model->rollout.look(*model->entry, pass.look);
    std::ignore = advance(*model, pass);
  }
  return {};
}

/// Checks pipelines against what has become of their models. It loads none of those, or unloading one would undo
/// itself.
void Deployment::update_callers() {
  for (std::size_t round = 0; round < models_.size(); ++round) {
    bool has_changed = false;
    for (Model& model : std::views::values(models_)) {
      if (!model.is_wanted || !model.entry || !model.rollout.look_at_callees()) continue;
      std::ignore = model.rollout.advance(stopping_.get_token());
      has_changed = true;
    }
    if (!has_changed) return;
  }
}

/// Whoever asked for a load wants its outcome, also if a copy turns out to be under way.
auto Deployment::await_copy(Model& model, const LoadCallees& load_callees) -> Result<void> {
  for (Duration waited{}; waited < longest_copy && !stopping_.stop_requested(); waited += longest_settling) {
    std::this_thread::sleep_for(longest_settling);
    model.rollout.look(*model.entry, Look::routine);
    Result<void> advanced = model.rollout.advance(stopping_.get_token(), load_callees);
    if (!model.rollout.is_settling()) return advanced;
  }
  return fail(Errc::unavailable, "its files are still changing; try again when they have been copied");
}

/// A routine look must miss a model twice, since its folder may be in the middle of being replaced.
void Deployment::retire_missing(Look look) {
  std::erase_if(models_, [&](auto& named) {
    auto& [name, model] = named;
    const bool was_missing = std::exchange(model.was_missing, !model.entry);
    if (model.entry || (look == Look::routine && !was_missing)) return false;
    model.rollout.retire();
    if (!model.rollout.is_empty()) return false;
    catalog_.remove(name);
    return true;
  });
}

/// The handle that it gives brings the model back to this thread to be freed.
auto Deployment::load_and_track(ModelSpec spec) -> Result<ModelHandle> {
  free_dropped();  // Or a change to every model would need room for all of them twice.
  auto loaded = load_within_memory(load_model_, std::move(spec));
  next_release_ = Clock::now();
  PORTICO_ASSIGN(ModelHandle model, std::move(loaded));
  const ModelVersion* version = model.get();
  return ModelHandle{version, [this, model = std::move(model)](const ModelVersion*) mutable {
                       std::unique_lock lock{dropped_mutex_};
                       dropped_.push_back(std::move(model));
                       lock.unlock();
                       thread_.post([this] { free_dropped(); });
                     }};
}

void Deployment::free_dropped() {
  std::unique_lock lock{dropped_mutex_};
  std::vector dropped = std::exchange(dropped_, {});
  lock.unlock();

  for (ModelHandle& handle : dropped) {
    const std::string name = handle->spec.name;
    handle.reset();
    if (stopping_.stop_requested()) continue;  // This may no longer be the loader's thread.
    if (const auto model = models_.find(name); model != models_.end()) model->second.rollout.on_freed();
    next_release_ = Clock::now() + release_delay;
    schedule();
  }
}

void Deployment::check_readiness() {
  if (!has_started_ || catalog_.is_ready() || stopping_.stop_requested()) return;
  const ModelStatuses statuses = catalog_.statuses();
  const auto models = std::views::values(statuses);
  if (settings_.readiness == Readiness::any_model && std::ranges::none_of(models, can_answer)) return;
  if (settings_.readiness == Readiness::every_model && std::ranges::any_of(models, blocks_readiness)) return;
  catalog_.mark_ready();
}

void Deployment::schedule() {
  if (next_release_ <= Clock::now()) {
    if (settings_.release_memory) settings_.release_memory();
    next_release_ = never;
  }
  if (has_started_ && settings_.poll_interval > Duration::zero() && next_poll_ == never) {
    const bool is_settling = std::ranges::any_of(std::views::values(models_), [](const Model& model) {
      return model.was_missing || model.rollout.is_settling();
    });
    next_poll_ = Clock::now() + std::min(settings_.poll_interval, is_settling ? longest_settling : Duration{24h});
  }
  thread_.set_timer(std::min(next_poll_, next_release_), [this] { on_timer(); });
}

void Deployment::on_timer() {
  if (Clock::now() >= next_poll_) {
    std::ignore = list_sources();
    std::ignore = update_all(Look::routine);
    update_callers();
    check_readiness();
    next_poll_ = never;
  }
  schedule();
}

}  // namespace portico
