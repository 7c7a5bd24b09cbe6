#include "server/local_model.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/text.h"
#include "pull/puller.h"
#include "repository/model_entry.h"
#include "repository/source.h"
#include "server/server.h"

namespace portico {
namespace {

auto choose_model(const Source& source, const std::optional<std::string>& wanted) -> Result<std::string> {
  const auto models = source.list();
  if (!models) return source.stand_in;  // Loading it tells why.
  if (wanted ? !std::ranges::contains(*models, *wanted, &ModelEntry::name) : models->size() != 1) {
    return invalid("the source holds {}; choose with --model NAME", quote_all(*models, &ModelEntry::name));
  }
  return wanted ? *wanted : models->front().name;
}

auto amended(Source source, const std::string& name, const std::function<Result<void>(ModelSpec&)>& amend) -> Source {
  source.list = [list = source.list, name, amend] -> Result<std::vector<ModelEntry>> {
    PORTICO_ASSIGN(auto entries, list());
    for (ModelEntry& entry : entries) {
      if (entry.name == name) entry = with_amendment(std::move(entry), amend);
    }
    return entries;
  };
  return source;
}

/// An older version must not answer in place of a broken one, unseen.
auto default_version(const Catalog& catalog, const std::string& name) -> Result<ModelHandle> {
  if (const auto problem = catalog.status_of(name).value_or(ModelStatus{}).problem()) {
    return Failure{problem->within(std::format("model {} cannot be served", quote(name)))};
  }
  return catalog.find(name, "");
}

}  // namespace

auto LocalModel::open(std::string_view source, const std::optional<std::string>& name, ServerSettings settings)
    -> Result<LocalModel> {
  LocalModel model;
  Source opened = open_source(source);
  model.is_pulled_ = opened.remotes && !opened.remotes().empty();
  model.puller_ = std::make_shared<Puller>(settings.pulling, settings.overrides.python);
  settings.sources = {model.puller_->adopt(std::move(opened))};
  model.puller_->pull_all();
  PORTICO_ASSIGN(model.name_, choose_model(settings.sources.front(), name));
  settings.rollout.only = {model.name_};
  model.settings_ = std::move(settings);
  return model;
}

auto LocalModel::serve(const std::function<Result<void>(ModelSpec&)>& amend) const -> Result<Served> {
  ServerSettings settings = settings_;
  if (amend) settings.sources = {amended(settings.sources.front(), name_, amend)};
  Served served{.server = std::make_shared<Server>(std::move(settings))};
  PORTICO_TRY(served.server->load_models());
  PORTICO_ASSIGN(served.version, default_version(served.server->catalog(), name_));
  PORTICO_ASSIGN(served.address, served.server->listen({"127.0.0.1", 0}));
  return served;
}

}  // namespace portico
