#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "protocols/kserve/calls/calls.h"

namespace portico::kserve {
namespace {

using Index = wire::RepositoryIndexResponse;

auto check_repository(std::string_view name) -> Result<void> {
  if (name.empty()) return {};
  return fail(Errc::unsupported, "the call names the repository {}; leave that out, since a model's name is enough",
              quote(name));
}

auto state_name(VersionState state) -> std::string_view {
  // clang-format off
  switch (state) {
    case VersionState::loading:   return "LOADING";
    case VersionState::serving:   return "READY";
    case VersionState::unloading: return "UNLOADING";
    case VersionState::unloaded:
    case VersionState::failed:    return "UNAVAILABLE";
  }
  // clang-format on
  std::unreachable();
}

auto add_entry(Index& index, std::string_view name) -> Index::ModelIndex& {
  auto& entry = *index.add_models();
  entry.set_name(as_utf8(name));
  return entry;
}

void list_model(std::string_view name, const ModelStatus& model, bool only_ready, Index& index) {
  for (const auto& [number, version] : model.versions) {
    if (only_ready && version.state != VersionState::serving) continue;
    auto& entry = add_entry(index, name);
    entry.set_version(std::to_string(number));
    entry.set_state(state_name(version.state));
    if (const auto& error = version.error ? version.error : model.error) {
      entry.set_reason(as_utf8(error->message));
    } else if (version.state == VersionState::unloaded) {
      entry.set_reason("unloaded");
    }
  }
  if (only_ready || !model.versions.empty()) return;

  auto& entry = add_entry(index, name);
  if (!model.error) return;
  entry.set_state(state_name(VersionState::failed));
  entry.set_reason(as_utf8(model.error->message));
}

auto list_models(const Context& context, bool only_ready) -> Index {
  const auto available = only_ready ? std::vector<std::string>{} : context.control.available();
  ModelStatuses models = context.catalog.statuses();
  for (const std::string& name : available) models.try_emplace(name);
  Index index;
  for (const auto& [name, model] : models) list_model(name, model, only_ready, index);
  return index;
}

auto carries_model(std::string_view what) -> Failure {
  return fail(Errc::unsupported,
              "the call carries {}, but models are read only from the server's own repositories; put the files there "
              "and load the model by its name",
              what);
}

auto check_load(const wire::RepositoryModelLoadRequest& request) -> Result<void> {
  PORTICO_TRY(check_repository(request.repository_name()));
  for (const auto& [name, value] : request.parameters()) {
    if (name.starts_with("file:")) return carries_model("the file " + quote(name));
  }
  if (request.parameters().contains("config")) return carries_model("a config");
  if (request.parameters().empty()) return {};
  return invalid("a load call takes no parameters, but it has {}", quote(request.parameters().begin()->first));
}

auto check_unload(const wire::RepositoryModelUnloadRequest& request) -> Result<void> {
  PORTICO_TRY(check_repository(request.repository_name()));
  for (const auto& [name, value] : request.parameters()) {
    if (name != "unload_dependents") {
      return invalid("an unload call has no parameter {}; it takes only 'unload_dependents'", quote(name));
    }
    if (!value.has_bool_param()) return invalid("parameter 'unload_dependents' must be true or false");
  }
  return {};
}

template <class Reply>
auto when_done(Answer<Reply> answer) -> ModelControl::Done {
  return [answer = std::move(answer)](const Result<void>& outcome) mutable {
    answer(outcome.transform([] { return Reply{}; }));
  };
}

}  // namespace

void repository_index(const Context& context, const wire::RepositoryIndexRequest& request, Answer<Index> answer) {
  if (const auto checked = check_repository(request.repository_name()); !checked) {
    answer(Failure{checked.error()});
    return;
  }
  context.workers.post([context, only_ready = request.ready(), answer = std::move(answer)] mutable {
    answer(list_models(context, only_ready));
  });
}

auto screen_model_change(const Context& context, std::size_t size) -> Result<void> {
  PORTICO_TRY(context.permissions.load_models);
  if (size > largest_call) return carries_model(describe_size(size) + " of files or config");
  return {};
}

void load_model(const Context& context, const wire::RepositoryModelLoadRequest& request,
                Answer<wire::RepositoryModelLoadResponse> answer) {
  if (const auto checked = check_load(request); !checked) {
    answer(Failure{checked.error()});
    return;
  }
  context.control.load(request.model_name(), when_done(std::move(answer)));
}

void unload_model(const Context& context, const wire::RepositoryModelUnloadRequest& request,
                  Answer<wire::RepositoryModelUnloadResponse> answer) {
  if (const auto checked = check_unload(request); !checked) {
    answer(Failure{checked.error()});
    return;
  }
  context.control.unload(request.model_name(), when_done(std::move(answer)));
}

}  // namespace portico::kserve
