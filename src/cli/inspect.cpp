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

auto to_json(const LoadReport& report) -> json::value {
  if (!report.model) {
    return {{"name", as_utf8(report.name)}, {"ready", false}, {"error", as_utf8(report.model.error().message)}};
  }
  const ModelVersion& model = **report.model;
  return {{"name", report.name},
          {"ready", true},
          {"version", model.spec.version},
          {"file", as_utf8(model.spec.file.path.native())},
          {"format", name_of(model.spec.file.format)},
          {"engine", model.spec.engine},
          {"device", model.spec.device},
          {"precision", name_of(model.spec.precision)},
          {"batching", {{"on", model.batching.on}, {"reason", as_utf8(model.batching.reason)}}},
          {"inputs", to_json(model.default_signature().inputs)},
          {"outputs", to_json(model.default_signature().outputs)}};
}

void print_json(std::span<const LoadReport> reports) {
  json::array models;
  for (const LoadReport& report : reports) models.push_back(to_json(report));
  std::println("{}", json::serialize(json::object{{"models", std::move(models)}}));
}

void print_text(std::span<const LoadReport> reports) {
  for (const auto& [name, model] : reports) {
    if (model) {
      std::print("{}", summarize(**model));
    } else {
      std::println("{} cannot be served: {}", quote(name), model.error().message);
    }
  }
}

}  // namespace

auto run(const InspectCommand& command) -> int {
  Server server{command.server};
  const std::vector<LoadReport> reports = server.load_models();
  command.json ? print_json(reports) : print_text(reports);
  return std::ranges::all_of(reports, [](const LoadReport& report) { return report.model.has_value(); }) ? 0 : 1;
}

}  // namespace portico::cli
