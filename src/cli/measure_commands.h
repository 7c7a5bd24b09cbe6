#pragma once

// `portico bench` and `portico tune`.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "client/options.h"
#include "server/settings.h"
#include "tuning/bench.h"
#include "tuning/options.h"
#include "tuning/workload.h"

namespace CLI {
class App;
}

namespace portico::cli {

/// A model, and what to send it.
struct Subject {
  std::string source;
  std::optional<std::string> model;
  ServerSettings server;            ///< For a source that is not a URL.
  std::vector<std::string> inputs;  ///< Each is `[NAME=]VALUE`.
  std::vector<tuning::WantedShape> shapes;
};

struct BenchCommand {
  Subject subject;
  client::Options client{.timeouts = {.answer = std::chrono::minutes{1}}};
  tuning::BenchOptions options;
  std::optional<tuning::Encoding> encoding;  ///< By default, binary if the server takes it.
  std::optional<std::filesystem::path> svg;
  bool json = false;
};

struct TuneCommand {
  Subject subject;
  tuning::TuneOptions options;
  std::optional<unsigned> concurrency;  ///< By default, it follows the cores.
  bool allows_bf16 = false;
  bool writes = false;
  bool json = false;
};

// The flags about how models load are left to the caller.
auto add_bench(CLI::App& app, BenchCommand& command) -> CLI::App*;
auto add_tune(CLI::App& app, TuneCommand& command) -> CLI::App*;

// Each returns the program's exit status.
auto run(const BenchCommand& command) -> int;
auto run(const TuneCommand& command) -> int;

}  // namespace portico::cli
