#pragma once

// Protocols reach models only through these, so a key's limits hold wherever a request carries a model's name.

#include <utility>

#include "base/caller.h"
#include "serving/catalog.h"
#include "serving/model_control.h"

namespace portico {

/// The catalog as one caller may see it: lists leave out the models that are not its own, and `find` refuses them.
/// A model's own calls, such as a pipeline's steps, are not the caller's and do not come this way.
class CatalogView {
 public:
  CatalogView(const Catalog& catalog, Caller caller) : catalog_{&catalog}, caller_{std::move(caller)} {}

  auto caller() const -> const Caller& { return caller_; }

  auto find(std::string_view name, std::string_view version) const -> Result<ModelHandle> {
    caller_.note_model(name);
    return catalog_->find(name, version, caller_.grant());
  }

  /// As `find`, for a readiness check, which no model passes while the server drains.
  auto find_ready(std::string_view name, std::string_view version) const -> Result<ModelHandle>;

  auto serving_versions(std::string_view name) const -> std::vector<std::int64_t>;
  auto status_of(std::string_view name) const -> std::optional<ModelStatus>;
  auto statuses() const -> ModelStatuses;

  auto is_ready() const -> bool { return catalog_->is_ready(); }
  auto is_draining() const -> bool { return catalog_->draining().stop_requested(); }

 private:
  const Catalog* catalog_;
  Caller caller_;
};

/// `ModelControl`, over one caller's models.
class ControlView {
 public:
  ControlView(ModelControl& control, Caller caller) : control_{&control}, caller_{std::move(caller)} {}

  void load(std::string name, ModelControl::Done done) const;
  void unload(std::string name, ModelControl::Done done) const;
  void reload(ModelControl::Done done) const;
  auto available() const -> std::vector<std::string>;

 private:
  using Change = void (ModelControl::*)(std::string, ModelControl::Done);

  void apply(Change change, std::string name, ModelControl::Done done) const;

  ModelControl* control_;
  Caller caller_;
};

}  // namespace portico
