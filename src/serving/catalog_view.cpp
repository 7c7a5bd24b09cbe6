#include "serving/catalog_view.h"

#include <algorithm>

#include "base/text.h"

namespace portico {
namespace {

/// For a change that failed because the sources, which have the models `available`, have none of that name.
auto with_choices(Error error, const std::string& name, const std::vector<std::string>& available) -> Error {
  if (!available.empty() && !std::ranges::contains(available, name)) {
    error.message += "; their models are " + quote_all(available);
  }
  return error;
}

}  // namespace

auto CatalogView::find_ready(std::string_view name, std::string_view version) const -> Result<ModelHandle> {
  auto model = find(name, version);
  if (model && is_draining()) return fail(Errc::unavailable, "the server is stopping");
  return model;
}

auto CatalogView::serving_versions(std::string_view name) const -> std::vector<std::int64_t> {
  return caller_.grant().covers(name) ? catalog_->serving_versions(name) : std::vector<std::int64_t>{};
}

auto CatalogView::status_of(std::string_view name) const -> std::optional<ModelStatus> {
  caller_.note_model(name);
  return caller_.grant().covers(name) ? catalog_->status_of(name) : std::nullopt;
}

auto CatalogView::statuses() const -> ModelStatuses {
  ModelStatuses models = catalog_->statuses();
  std::erase_if(models, [this](const auto& model) { return !caller_.grant().covers(model.first); });
  return models;
}

void ControlView::load(std::string name, ModelControl::Done done) const {
  apply(&ModelControl::load, std::move(name), std::move(done));
}

void ControlView::unload(std::string name, ModelControl::Done done) const {
  apply(&ModelControl::unload, std::move(name), std::move(done));
}

void ControlView::apply(Change change, std::string name, ModelControl::Done done) const {
  caller_.note_model(name);
  if (const auto covered = caller_.grant().check_covers(name); !covered) {
    done(covered);
    return;
  }
  auto tell = [&control = *control_, grant = caller_.grant(), name,
               done = std::move(done)](const Result<void>& outcome) mutable {
    done(outcome.transform_error([&](const Error& error) {
      return error.code == Errc::not_found ? with_choices(error, name, ControlView{control, Caller{grant}}.available())
                                           : error;
    }));
  };
  (control_->*change)(std::move(name), std::move(tell));
}

void ControlView::reload(ModelControl::Done done) const {
  const auto allowed = caller_.grant().check(Need::administration_of_all_models);
  allowed ? control_->reload(std::move(done)) : done(allowed);
}

auto ControlView::available() const -> std::vector<std::string> {
  std::vector<std::string> names = control_->available();
  std::erase_if(names, [this](const std::string& name) { return !caller_.grant().covers(name); });
  return names;
}

}  // namespace portico
