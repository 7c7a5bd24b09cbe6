#include "cli/pull.h"

#include <cstdio>
#include <print>

#include <CLI/CLI.hpp>

#include "base/text.h"
#include "cli/infer_report.h"
#include "pull/pull.h"
#include "repository/remote.h"
#include "repository/source.h"

namespace portico::cli {
namespace {

namespace fs = std::filesystem;

auto pull_source(const PullCommand& command, const std::string& source) -> Result<fs::path> {
  const SourceArgument argument = parse_source(source);
  if (!argument.is_remote) {
    return invalid("{} is not a remote source; expected hf:ORG/NAME, or a URL such as s3://BUCKET/PATH", quote(source));
  }
  const std::string name = argument.name.value_or(remote::name_of(argument.place));
  if (name.empty() || name.starts_with('.')) return invalid("{} cannot name a model's folder", quote(name));
  const fs::path folder = command.into ? *command.into / name : remote::folder_of(argument.place);
  return pull({argument.place, folder, command.python}).transform([&] { return fs::path{folder}; });
}

}  // namespace

auto add_pull(CLI::App& app, PullCommand& command) -> CLI::App* {
  CLI::App* pulling = app.add_subcommand("pull", "Download and prepare models, and print their folders");
  pulling->add_option("source", command.sources, "hf:ORG/NAME[@REVISION][/FILE], or s3://BUCKET/PATH")
      ->type_name("[NAME=]SOURCE")
      ->required();
  pulling->add_option("--into", command.into, "Put each in FOLDER/NAME [the cache, where serve looks]")
      ->type_name("FOLDER");
  pulling->add_option("--pull-python,--python", command.python, "The interpreter or environment that pulls [python3]")
      ->type_name("PATH");
  return pulling;
}

auto run(const PullCommand& command) -> int {
  int status = 0;
  for (const std::string& source : command.sources) {
    if (const auto folder = pull_source(command, source)) {
      std::println("{}", folder->native());
    } else {
      std::println(stderr, "error: {}", escape_controls(folder.error().message));
      status = 1;
    }
  }
  return status;
}

}  // namespace portico::cli
