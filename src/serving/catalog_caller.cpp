#include "serving/catalog_caller.h"

#include <utility>

namespace portico {
namespace {

/// Keeps the model loaded, and names it in errors.
class PinningSink final : public Sink {
 public:
  PinningSink(ModelHandle model, std::unique_ptr<Sink> next) : model_{std::move(model)}, next_{std::move(next)} {}

  void deliver(Response response) override { next_->deliver(std::move(response)); }
  void complete(Result<void> outcome) override {
    next_->complete(
        outcome.transform_error([this](const Error& error) { return about_model(model_->spec.name, error); }));
  }

 private:
  ModelHandle model_;
  std::unique_ptr<Sink> next_;
};

class CatalogCaller final : public ModelCaller {
 public:
  // Models are trusted, so their calls are not limited by the key of whoever called them.
  explicit CatalogCaller(const ServingApi& api)
      : catalog_{api.catalog_for(Caller{Grant::full})},
        control_{api.control_for(Caller{Grant::full})},
        permissions_{api.permissions} {}

  void submit(const Target& target, Request request, bool takes_stream, std::unique_ptr<Sink> sink) override {
    const auto model = catalog_.find(target.model, target.version);
    if (!model) {
      sink->complete(Failure{model.error()});
      return;
    }
    sink = std::make_unique<PinningSink>(*model, std::move(sink));
    if ((*model)->default_signature().streams && !takes_stream) {
      (*model)->count_refusal(Errc::unsupported);
      sink->complete(fail(Errc::unsupported, "it streams its responses; call it as a decoupled model"));
      return;
    }
    (*model)->submit(std::move(request), std::move(sink));
  }

  void check_ready(const Target& target, Done done) override {
    if (const auto model = catalog_.find(target.model, target.version)) {
      (*model)->default_stage().check_ready(std::move(done));
    } else {
      done(Failure{model.error()});
    }
  }

  void load(std::string model, Done done) override {
    permissions_.load_models ? control_.load(std::move(model), std::move(done)) : done(permissions_.load_models);
  }

  void unload(std::string model, Done done) override {
    permissions_.load_models ? control_.unload(std::move(model), std::move(done)) : done(permissions_.load_models);
  }

 private:
  CatalogView catalog_;
  ControlView control_;
  const Permissions& permissions_;
};

}  // namespace

auto make_catalog_caller(const ServingApi& api) -> std::shared_ptr<ModelCaller> {
  return std::make_shared<CatalogCaller>(api);
}

}  // namespace portico
