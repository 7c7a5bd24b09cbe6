#include <algorithm>
#include <print>
#include <utility>

#include "base/resources.h"
#include "cli/infer_report.h"
#include "cli/measure_commands.h"
#include "cli/measure_report.h"
#include "cli/subject.h"
#include "cli/terminal.h"
#include "tuning/served_contender.h"
#include "tuning/settings_writer.h"

namespace portico::cli {
namespace {

using tuning::ServedContender;
using tuning::Settings;

auto options_of(const TuneCommand& command) -> tuning::TuneOptions {
  const ServerSettings& server = command.subject.server;
  tuning::TuneOptions options = command.options;
  options.cores = server.threads.value_or(usable_cpus());
  options.rules.concurrency = command.concurrency.value_or(std::clamp(4 * options.cores, 16U, 1024U));
  options.is_engine_forced = server.overrides.engine.has_value();
  if (command.allows_bf16) options.aspects.insert(tuning::Aspect::precision);
  return options;
}

auto file_to_write(const LocalModel& model, const ModelSpec& spec) -> Result<std::filesystem::path> {
  if (model.is_pulled()) {
    return invalid(
        "--write would change a copy that the next pull may replace; use portico pull --into, and tune that");
  }
  return tuning::find_settings_file(spec);
}

auto search(const LocalModel& model, std::unique_ptr<ServedContender> own, const TuneCommand& command)
    -> Result<TuneReport> {
  PORTICO_ASSIGN(const client::ModelMetadata metadata, own->metadata());
  PORTICO_ASSIGN(const auto workload, read_workload(command.subject.inputs, command.subject.shapes, metadata));
  TuneReport report{.model = model.name(),
                    .engine = own->loaded().spec.engine,
                    .inputs = workload.describe(),
                    .has_made_up_inputs = !workload.made_up.empty(),
                    .options = options_of(command)};

  const ProgressBar bar;
  const auto show = [&bar](double share, const Settings& trying) {
    bar.show(share, tuning::describe_settings(trying));
  };
  const auto enter = [&model](const Settings& settings) { return ServedContender::enter(model, settings); };
  PORTICO_ASSIGN(report.tuning, tuning::tune(std::move(own), enter, workload, report.options, show));
  return report;
}

/// Whether the limit on latency, if any, is met.
auto tune_and_report(const TuneCommand& command) -> Result<bool> {
  const Subject& subject = command.subject;
  if (names_server(subject.source)) {
    return invalid("tune loads a model itself, so give it the model's files; portico bench measures a server");
  }
  PORTICO_ASSIGN(const LocalModel model, LocalModel::open(subject.source, subject.model, subject.server));
  PORTICO_ASSIGN(auto own, ServedContender::enter(model, {}));
  std::filesystem::path file;
  if (command.writes) {
    PORTICO_ASSIGN(file, file_to_write(model, own->loaded().spec));
  }
  PORTICO_ASSIGN(TuneReport report, search(model, std::move(own), command));

  // The findings are printed even if they cannot be written.
  Result<void> written;
  if (command.writes && !report.tuning.winner.empty()) {
    written = tuning::write_settings(file, report.tuning.winner);
    if (written) report.written = file;
  }
  std::print("{}", command.json ? as_json(report) : as_text(report));
  return written.transform([&] { return report.tuning.meets_limit; });
}

}  // namespace

auto run(const TuneCommand& command) -> int {
  const Result<bool> succeeded = tune_and_report(command);
  if (!succeeded) std::println(stderr, "error: {}", escape_controls(succeeded.error().message));
  return succeeded.value_or(false) ? 0 : 1;
}

}  // namespace portico::cli
