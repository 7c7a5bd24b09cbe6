#include <algorithm>
#include <cerrno>
#include <fstream>
#include <print>
#include <system_error>
#include <utility>

#include "base/resources.h"
#include "base/text.h"
#include "cli/infer_report.h"
#include "cli/measure_commands.h"
#include "cli/measure_report.h"
#include "cli/subject.h"
#include "cli/terminal.h"
#include "server/local_model.h"
#include "tuning/chart.h"
#include "tuning/endpoint.h"

namespace portico::cli {
namespace {

using tuning::Encoding;
using Steps = std::vector<tuning::Load>;

auto measure(const client::ModelUrl& url, std::string server, const BenchCommand& command, const Steps& steps)
    -> Result<BenchReport> {
  tuning::Endpoint endpoint{url, command.client};
  PORTICO_ASSIGN(const client::ModelMetadata metadata, endpoint.metadata());
  PORTICO_ASSIGN(const auto workload, read_workload(command.subject.inputs, command.subject.shapes, metadata));
  if (workload.written && command.encoding == Encoding::binary) {
    return invalid("a whole request is sent as it is written; leave out --encoding binary");
  }
  const bool is_binary =
      command.encoding ? command.encoding == Encoding::binary : !workload.written && endpoint.takes_binary_tensors();
  const client::Body request = workload.request(is_binary ? Encoding::binary : Encoding::json);
  if (const auto answer = endpoint.answer(request); !answer) return Failure{workload.explain(answer.error())};

  const ProgressBar bar;
  const auto show = [&bar](double share, const tuning::Load& step) { bar.show(share, describe_load(step)); };
  return BenchReport{url.name, std::move(server), workload.describe(), is_binary ? "binary" : "json",
                     run_steps(steps, command.options.warm_up, endpoint.sender(request), show)};
}

auto bench(const BenchCommand& command) -> Result<BenchReport> {
  const Subject& subject = command.subject;
  PORTICO_ASSIGN(const Steps steps, plan_steps(command.options));
  if (names_server(subject.source)) {
    PORTICO_ASSIGN(const client::ModelUrl url, url_of_model(subject.source, subject.model));
    return measure(url, url.authority(), command, steps);
  }
  PORTICO_ASSIGN(const LocalModel model, LocalModel::open(subject.source, subject.model, subject.server));
  PORTICO_ASSIGN(const LocalModel::Served served, model.serve());
  const ModelSpec& spec = served.version->spec;
  const unsigned cores = subject.server.threads.value_or(usable_cpus());
  return measure({served.address.host, served.address.port, model.name()},
                 std::format("{} with --threads {}, which shares the machine with the load",
                             spec.pipelines.empty() ? spec.engine : "a pipeline", cores),
                 command, steps);
}

auto save_chart(const std::filesystem::path& path, const BenchReport& report) -> Result<void> {
  std::ofstream file{path, std::ios::binary};
  file << draw_chart(report.model, std::format("{}; sent as {}", report.inputs, report.encoding), report.steps);
  file.close();
  if (file) return {};
  const std::string reason = std::generic_category().message(errno);
  return invalid("--svg: cannot write {}: {}", quote(path.native()), reason);
}

/// Whether every request succeeded.
auto bench_and_report(const BenchCommand& command) -> Result<bool> {
  PORTICO_ASSIGN(const BenchReport report, bench(command));
  std::print("{}", command.json ? as_json(report) : as_text(report));
  if (command.svg) PORTICO_TRY(save_chart(*command.svg, report));
  return std::ranges::none_of(report.steps, [](const tuning::Measurement& step) { return step.failed > 0; });
}

}  // namespace

auto run(const BenchCommand& command) -> int {
  const Result<bool> succeeded = bench_and_report(command);
  if (!succeeded) std::println(stderr, "error: {}", escape_controls(succeeded.error().message));
  return succeeded.value_or(false) ? 0 : 1;
}

}  // namespace portico::cli
