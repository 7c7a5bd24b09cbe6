#include <algorithm>
#include <print>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/model_summary.h"
#include "server/server.h"
#include "serving/model_report.h"

namespace portico::cli {
namespace {

void print_text(const Finding& finding, const ModelStatuses& statuses) {
  if (finding.error) {
    std::println("{}{} cannot be served: {}", quote(finding.name),
                 finding.version ? std::format(" version {}", *finding.version) : "", finding.error->message);
    return;
  }
  std::print("{}", summarize(*finding.model, statuses.at(finding.name).aliases));
  for (const std::string& note : finding.model->spec.notes) std::println("  note      {}", note);
}

}  // namespace

auto run(const InspectCommand& command) -> int {
  for (const std::string& note : command.notes) std::println(stderr, "note: {}", note);
  Server server{command.server};
  if (const auto loaded = server.load_models(); !loaded) {
    std::println(stderr, "error: {}", loaded.error().message);
    return 1;
  }
  const ModelStatuses statuses = server.catalog().statuses();
  std::vector<Finding> findings = findings_in(statuses);
  // What nobody asked to load is neither a result nor a problem.
  std::erase_if(findings, [](const Finding& finding) { return !finding.model && !finding.error; });
  if (command.json) {
    std::println("{}", report_json(findings));
  } else {
    for (const Finding& finding : findings) print_text(finding, statuses);
  }
  return std::ranges::any_of(findings, [](const Finding& finding) { return finding.error.has_value(); }) ? 1 : 0;
}

}  // namespace portico::cli
