#include <algorithm>
#include <print>

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/model_summary.h"
#include "server/server.h"

namespace portico::cli {
namespace {

namespace json = boost::json;

auto to_json(std::span<const TensorSpec> specs) -> json::array {
  json::array list;
  for (const TensorSpec& spec : specs) {
    list.push_back({{"name", spec.name},
                    {"datatype", name_of(spec.type)},
                    {"shape", spec.shape ? json::array(spec.shape->begin(), spec.shape->end()) : json::value{}},
                    {"optional", spec.optional}});
    json::object& entry = list.back().as_object();
    if (spec.also_takes != Encoded::nothing) entry["also_takes"] = name_of(spec.also_takes);
    if (!spec.labels.empty()) entry["label_count"] = spec.labels.size();
  }
  return list;
}

/// A version that serves, or one problem.
struct Finding {
  std::string name;
  std::optional<std::int64_t> version;
  Result<ModelHandle> model;
  Aliases aliases;
};

auto findings_in(const Catalog& catalog) -> std::vector<Finding> {
  std::vector<Finding> findings;
  for (const auto& [name, model] : catalog.statuses()) {
    for (const auto& [number, version] : model.versions) {
      if (version.model) findings.push_back({name, number, version.model, model.aliases});
      if (version.error) {
        findings.push_back(
            {name, model.versions.size() > 1 ? std::optional{number} : std::nullopt, Failure{*version.error}});
      }
    }
    if (model.error) findings.push_back({name, std::nullopt, Failure{*model.error}});
  }
  return findings;
}

auto to_json(const Finding& finding) -> json::value {
  json::object entry{{"name", as_utf8(finding.name)}, {"ready", finding.model.has_value()}};
  if (finding.version) entry["version"] = *finding.version;
  if (!finding.model) {
    entry["error"] = as_utf8(finding.model.error().message);
    return entry;
  }
  const ModelVersion& model = **finding.model;
  json::array aliases;
  for (const auto& [alias, number] : finding.aliases) {
    if (number == finding.version) aliases.emplace_back(alias);
  }
  json::array notes;
  for (const std::string& note : model.spec.notes) notes.emplace_back(as_utf8(note));
  entry.insert({{"aliases", aliases},
                {"file", as_utf8(model.spec.file.path.native())},
                {"format", name_of(model.spec.file.format)},
                {"engine", model.spec.engine},
                {"device", model.spec.device},
                {"precision", name_of(model.spec.precision)},
                {"batching", {{"on", model.batching.on}, {"reason", as_utf8(model.batching.reason)}}},
                {"inputs", to_json(model.default_signature().inputs)},
                {"outputs", to_json(model.default_signature().outputs)},
                {"notes", notes}});
  return entry;
}

void print_json(std::span<const Finding> findings) {
  json::array models;
  for (const Finding& finding : findings) models.push_back(to_json(finding));
  std::println("{}", json::serialize(json::object{{"models", std::move(models)}}));
}

void print_text(std::span<const Finding> findings) {
  for (const auto& [name, version, model, aliases] : findings) {
    if (model) {
      std::print("{}", summarize(**model, aliases));
      for (const std::string& note : (*model)->spec.notes) std::println("  note      {}", note);
    } else {
      std::println("{}{} cannot be served: {}", quote(name), version ? std::format(" version {}", *version) : "",
                   model.error().message);
    }
  }
}

}  // namespace

auto run(const InspectCommand& command) -> int {
  for (const std::string& note : command.notes) std::println(stderr, "note: {}", note);
  Server server{command.server};
  if (const auto loaded = server.load_models(); !loaded) {
    std::println(stderr, "error: {}", loaded.error().message);
    return 1;
  }
  const std::vector<Finding> findings = findings_in(server.catalog());
  command.json ? print_json(findings) : print_text(findings);
  return std::ranges::all_of(findings, [](const Finding& finding) { return finding.model.has_value(); }) ? 0 : 1;
}

}  // namespace portico::cli
