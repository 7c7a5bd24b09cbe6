#include "serving/catalog_caller.h"

#include <utility>

#include "serving/callee_grant.h"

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
  explicit CatalogCaller(const ServingApi& api) : api_{api} {}

  void submit(const Target& target, Request request, bool takes_stream, std::unique_ptr<Sink> sink) override {
    const auto model = find(target);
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
    if (const auto model = find(target)) {
      (*model)->default_stage().check_ready(std::move(done));
    } else {
      done(Failure{model.error()});
    }
  }

  void load(std::string model, Done done) override { apply(&ControlView::load, std::move(model), std::move(done)); }
  void unload(std::string model, Done done) override { apply(&ControlView::unload, std::move(model), std::move(done)); }

 private:
  auto find(const Target& target) const -> Result<ModelHandle> {
    const Grant grant = grant_for_callee(target.model);
    return api_.catalog_for(Caller{grant}).find(target.model, target.version);
  }

  void apply(decltype(&ControlView::load) change, std::string model, Done done) const {
    const Grant grant = grant_for_callee(model);
    const Result<void>& allowed = api_.permissions.load_models;
    allowed ? (api_.control_for(Caller{grant}).*change)(std::move(model), std::move(done)) : done(allowed);
  }

  ServingApi api_;
};

}  // namespace

auto make_catalog_caller(const ServingApi& api) -> std::shared_ptr<ModelCaller> {
  return std::make_shared<CatalogCaller>(api);
}

}  // namespace portico
