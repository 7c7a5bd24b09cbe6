#include <algorithm>
#include <cstdint>
#include <optional>
#include <ranges>
#include <string>
#include <vector>

#include "base/text.h"
#include "capi/server.h"

struct portico_index {
  struct Row {
    std::string model;
    std::int64_t version;
    portico_state state;
    std::string problem;
  };

  std::vector<Row> rows;
};

namespace portico::capi {
namespace {

auto public_state(VersionState state) -> portico_state {
  // clang-format off
  switch (state) {
    case VersionState::loading:   return PORTICO_STATE_LOADING;
    case VersionState::serving:   return PORTICO_STATE_SERVING;
    case VersionState::unloading: return PORTICO_STATE_UNLOADING;
    case VersionState::unloaded:  return PORTICO_STATE_UNLOADED;
    case VersionState::failed:    return PORTICO_STATE_FAILED;
  }
  // clang-format on
  std::unreachable();
}

/// What a request that names no version would meet.
auto state_of(const ModelStatus& model) -> portico_state {
  const auto has = [&](VersionState state) {
    return std::ranges::contains(std::views::values(model.versions), state, &VersionStatus::state);
  };
  if (model.default_version) return PORTICO_STATE_SERVING;
  if (has(VersionState::loading)) return PORTICO_STATE_LOADING;
  if (model.problem()) return PORTICO_STATE_FAILED;
  return has(VersionState::unloading) ? PORTICO_STATE_UNLOADING : PORTICO_STATE_UNLOADED;
}

auto state_of(const ModelStatus& model, std::string_view version) -> std::optional<portico_state> {
  const auto alias = model.aliases.find(version);
  const auto number = alias != model.aliases.end() ? alias->second : parse_number<std::int64_t>(version);
  if (number && model.versions.contains(*number)) return public_state(model.versions.at(*number).state);
  if (version.empty() || version == "0") return state_of(model);
  return std::nullopt;
}

auto state_of(const Catalog& catalog, std::string_view name, std::string_view version) -> Result<portico_state> {
  if (const auto model = catalog.status_of(name)) {
    if (const auto state = state_of(*model, version)) return *state;
  }
  // The catalog words the refusal. It finds only what has appeared since.
  return catalog.find(name, version).transform([](const ModelHandle&) { return PORTICO_STATE_SERVING; });
}

auto text_of(const std::optional<Error>& error) -> std::string { return error ? error->message : ""; }

auto index_of(const Catalog& catalog) -> portico_index {
  portico_index index;
  for (const auto& [name, model] : catalog.statuses()) {
    if (model.versions.empty()) index.rows.push_back({name, -1, state_of(model), text_of(model.error)});
    for (const auto& [number, version] : model.versions) {
      index.rows.push_back(
          {name, number, public_state(version.state), text_of(version.error ? version.error : model.error)});
    }
  }
  return index;
}

}  // namespace
}  // namespace portico::capi

using namespace portico::capi;

auto portico_server_state(const portico_server* server, const char* model, const char* version, portico_state* state)
    -> portico_error* {
  return guarded([&] -> Outcome<> {
    PORTICO_REQUIRE(server);
    PORTICO_REQUIRE(model);
    PORTICO_REQUIRE(state);
    PORTICO_ASSIGN(*state, state_of(server->catalog(), model, version_text(version)));
    return {};
  });
}

auto portico_server_index(const portico_server* server, portico_index** index) -> portico_error* {
  return guarded([&] -> Outcome<> {
    PORTICO_REQUIRE_PLACE(index);
    PORTICO_REQUIRE(server);
    *index = new portico_index{index_of(server->catalog())};
    return {};
  });
}

auto portico_index_count(const portico_index* index) -> size_t { return index ? index->rows.size() : 0; }

auto portico_index_row(const portico_index* index, size_t position, const char** model, int64_t* version,
                       portico_state* state, const char** problem) -> portico_error* {
  return guarded([&] -> Outcome<> {
    PORTICO_REQUIRE(index);
    PORTICO_TRY(check_position(position, index->rows.size(), "rows"));
    const portico_index::Row& row = index->rows[position];
    if (model) *model = row.model.c_str();
    if (version) *version = row.version;
    if (state) *state = row.state;
    if (problem) *problem = row.problem.c_str();
    return {};
  });
}

void portico_index_free(portico_index* index) { delete index; }
