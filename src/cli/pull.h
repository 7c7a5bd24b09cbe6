#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace CLI {
class App;
}

namespace portico::cli {

struct PullCommand {
  std::vector<std::string> sources;           ///< Each is `[NAME=]ADDRESS`.
  std::optional<std::filesystem::path> into;  ///< The cache if absent.
  std::string python;
};

auto add_pull(CLI::App& app, PullCommand& command) -> CLI::App*;

/// Returns the program's exit status.
auto run(const PullCommand& command) -> int;

}  // namespace portico::cli
