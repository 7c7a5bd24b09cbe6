#include "serving/catalog_view.h"

#include "base/text.h"

namespace portico {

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
  if (!caller_.grant().all_models) {
    // That error would list the other models.
    done = [name, tell = std::move(done)](Result<void> outcome) mutable {
      if (!outcome && outcome.error().code == Errc::not_found) {
        outcome = fail(Errc::not_found, "the sources hold no version of a model {}", quote(name));
      }
      tell(std::move(outcome));
    };
  }
  (control_->*change)(std::move(name), std::move(done));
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
