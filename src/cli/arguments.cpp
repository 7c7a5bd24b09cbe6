#include "cli/arguments.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <filesystem>
#include <format>
#include <limits>
#include <print>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "base/version.h"
#include "cli/access_flags.h"
#include "cli/peers/peers.h"
#include "cli/port_flags.h"
#include "cli/shared_flags.h"
#include "repository/source.h"

namespace portico::cli {
namespace {

struct Peer {
  std::string_view program;
  std::string_view server;
  ParsedServe (*parse)(std::string_view program, std::span<const std::string> arguments);
};

constexpr std::array peers{
    Peer{"ovms", "OpenVINO Model Server", parse_ovms},
    Peer{"tritonserver", "Triton", parse_triton},
    Peer{"fastdeployserver", "FastDeploy", parse_triton},
    Peer{"ms_serving", "MindSpore Serving", parse_ms_serving},
    Peer{"tensorflow_model_server", "TensorFlow Serving", parse_tensorflow},
};

struct ServeFlags {
  ServeCommand command{.server = {.rollout = {.poll_interval = std::chrono::seconds{1}}}};
  std::string host = "127.0.0.1";
  std::vector<std::uint16_t> ports;
  std::vector<std::string> sockets;
};

void add_sources(CLI::App& app, ServerSettings& settings, const std::string& help) {
  const auto open = [&settings](const std::vector<std::string>& sources) {
    for (const std::string& source : sources) settings.sources.push_back(open_source(source));
  };
  app.add_option_function<std::vector<std::string>>("source", open, help)->type_name("[NAME=]PATH")->required();
}

void add_model_flags(CLI::App& app, ServerSettings& settings) {
  app.add_option("--engine", settings.overrides.engine, "onnxruntime, openvino or python [by the model's format]")
      ->type_name("NAME");
  app.add_option("--image", settings.overrides.image, "How pictures are scaled: raw, unit, imagenet or yolo")
      ->type_name("PRESET");
  app.add_option("--labels", settings.overrides.labels, "The names of the classes, one a line")->type_name("FILE");
  add_hardware_flags(app, settings);
}

auto add_serve(CLI::App& app, ServeFlags& flags) -> CLI::App* {
  ServerSettings& settings = flags.command.server;
  CLI::App* serve = app.add_subcommand("serve", "Serve models over HTTP and gRPC");
  add_sources(*serve, settings,
              "A model file or folder, a folder of models, OVMS's config.json, hf:ORG/NAME or s3://...");
  serve->add_option("--host", flags.host, "The address to listen on [127.0.0.1]")->type_name("HOST");
  serve->add_option("--port", flags.ports, "Repeatable; 0 picks a free one. Every port speaks every protocol [8000]")
      ->type_name("PORT")
      ->check(CLI::Range{0, 65535}.description(""))
      ->delimiter(',')
      ->allow_extra_args(false);
  serve->add_option("--unix-socket", flags.sockets, "Listen on a Unix socket, and on a port only if --port is given")
      ->type_name("PATH")
      ->check([](const std::string& path) { return path.empty() ? "the path is empty" : ""; })
      ->allow_extra_args(false);
  add_model_flags(*serve, settings);
  add_duration_flag(*serve, "--poll-interval", settings.rollout.poll_interval,
                    "How often to look for new and changed files; 0 for never [1s]");
  add_access_flags(*serve, settings);
  serve->add_flag_callback(
      "--allow-client-shm", [&settings] { settings.permissions.shared_memory = {}; },
      "Let clients on this machine pass tensors in shared memory");
  settings.cors.refuses_others = true;
  add_log_format_flags(*serve, flags.command.log);
  serve->add_flag_callback(
      "--no-metrics", [&settings] { settings.metrics.is_on = false; }, "Keep no metrics for /metrics");
  add_limit_flags(*serve, settings);
  add_port_flags(*serve, flags.command);
  serve->footer("Each flag also reads a variable: --max-queue reads PORTICO_MAX_QUEUE, and so on.");
  return serve;
}

auto add_inspect(CLI::App& app, InspectCommand& command) -> CLI::App* {
  CLI::App* inspect = app.add_subcommand("inspect", "Load models without listening, and describe them");
  add_sources(*inspect, command.server, "As for serve");
  inspect->add_flag("--json", command.json, "Print JSON");
  add_model_flags(*inspect, command.server);
  inspect->footer(
      "portico inspect [--json] --as COMMAND FLAG... loads what another server's command line would, as in\n"
      "  portico inspect --as tritonserver --model-repository=models");
  return inspect;
}

/// CLI11 splits an argument in brackets as a list of its own. A NUL after it, which no argument can hold, stops that.
auto shield_arrays(std::vector<std::string> shielded) -> std::vector<std::string> {
  constexpr std::array<std::string_view, 3> take_values{"infer", "bench", "tune"};
  if (shielded.empty() || !std::ranges::contains(take_values, shielded.front())) return shielded;
  for (std::string& argument : shielded) {
    if (argument.starts_with('[')) argument += '\0';
  }
  return shielded;
}

auto unshield(std::string argument) -> std::string {
  std::erase(argument, '\0');
  return argument;
}

/// For a command that may load a model and send it values. Call it once the command has its own flags.
auto as_caller(CLI::App* command, ServerSettings& settings) -> CLI::App* {
  add_model_flags(*command, settings);
  for (CLI::Option* option : command->get_options()) option->transform(unshield);
  return command;
}

auto add_infer(CLI::App& app, InferCommand& command) -> CLI::App* {
  CLI::App* infer = app.add_subcommand("infer", "Send one request to a local model or a server, and print the result");
  infer->add_option("source", command.source, "As for serve, or http[s]://HOST:PORT[/v2/models/NAME]")
      ->type_name("PATH|URL")
      ->required();
  infer->add_option("input", command.inputs, "A picture or other file, a .npy or .json file, JSON, or text")
      ->type_name("[NAME=]VALUE")
      ->required();
  infer->add_option("--model", command.model, "Which model of a server or a folder of models")->type_name("NAME");
  infer->add_option("--output", command.output, "Only this output")->type_name("NAME");
  infer->add_option("--top", command.top, "The best classes to show; 0 shows the values [5 if there are labels]")
      ->type_name("K")
      ->check(CLI::Range{0, std::numeric_limits<int>::max()}.description(""));
  infer->add_flag("--json", command.json, "Print the server's JSON reply");
  add_client_flags(*infer, command.client);
  return infer;
}

auto parse_own(const std::vector<std::string>& arguments) -> std::expected<Command, int> {
  CLI::App app{"Portico puts a trained model behind an API.", "portico"};
  app.set_version_flag("--version", std::format("portico {}", program_version()), "Print the version and exit");
  app.require_subcommand(0, 1);

  ServeFlags serve;
  InspectCommand inspect;
  InferCommand infer;
  BenchCommand bench;
  TuneCommand tune;
  PullCommand pull;
  const CLI::App* serving = add_serve(app, serve);
  const CLI::App* inspecting = add_inspect(app, inspect);
  const CLI::App* inferring = as_caller(add_infer(app, infer), infer.server);
  const CLI::App* benching = as_caller(add_bench(app, bench), bench.subject.server);
  CLI::App* tuning = as_caller(add_tune(app, tune), tune.subject.server);
  // Its losers would push what servers use out of the cache.
  tuning->remove_option(tuning->get_option("--compile-cache"));
  tune.subject.server.compile_cache.reset();
  infer.server.loads_second_copies = false;
  const CLI::App* pulling = add_pull(app, pull);
  for (const Peer& peer : peers) {
    app.add_subcommand(std::string{peer.program}, std::format("Serve with {}'s flags and defaults", peer.server));
  }
  PORTICO_TRY(parse_flags(app, shield_arrays(arguments)));

  if (inspecting->parsed()) return inspect;
  if (inferring->parsed()) return infer;
  if (benching->parsed()) return bench;
  if (tuning->parsed()) return tune;
  if (pulling->parsed()) return pull;
  if (!serving->parsed()) return std::unexpected{app.exit(CLI::CallForHelp{})};
  if (serve.ports.empty() && serve.sockets.empty()) serve.ports = {8000};
  for (const std::uint16_t port : serve.ports) serve.command.listeners.push_back({serve.host, port});
  for (const std::string& path : serve.sockets) serve.command.listeners.push_back({.socket_path = path});
  return serve.command;
}

/// `[--json] --as COMMAND FLAG...`, where the flags are that command's.
auto parse_inspect_as(std::span<const std::string> own, std::string_view program, std::span<const std::string> flags)
    -> std::expected<Command, int> {
  InspectCommand inspect;
  CLI::App app{"Load what another server's command line would, and describe it", "portico inspect"};
  app.add_flag("--json", inspect.json, "Print JSON");
  PORTICO_TRY(parse_flags(app, own));

  const auto* peer = std::ranges::find(peers, program, &Peer::program);
  if (peer == peers.end()) {
    std::println(stderr, "--as: expected one of {}, got {}", quote_all(peers, &Peer::program), quote(program));
    return std::unexpected{usage_error};
  }
  PORTICO_ASSIGN(ServeCommand serve, peer->parse(peer->program, flags));
  inspect.server = std::move(serve.server);
  inspect.notes = std::move(serve.notes);
  return inspect;
}

auto parse_inspect(const std::vector<std::string>& arguments) -> std::expected<Command, int> {
  constexpr std::string_view joined = "--as=";
  const auto as = std::ranges::find_if(
      arguments, [&](const std::string& argument) { return argument == "--as" || argument.starts_with(joined); });
  if (as == arguments.end()) return parse_own(arguments);

  const std::span own{arguments.begin() + 1, as};
  const std::span rest{as + 1, arguments.end()};
  if (as->starts_with(joined)) return parse_inspect_as(own, as->substr(joined.size()), rest);
  return rest.empty() ? parse_inspect_as(own, "", rest) : parse_inspect_as(own, rest.front(), rest.subspan(1));
}

}  // namespace

auto parse_arguments(int argc, const char* const* argv) -> std::expected<Command, int> {
  const std::string program = std::filesystem::path{argv[0]}.filename();
  const std::vector<std::string> arguments{argv + 1, argv + argc};
  for (const Peer& peer : peers) {
    if (program == peer.program) return peer.parse(peer.program, arguments);
    if (!arguments.empty() && arguments.front() == peer.program) {
      return peer.parse(peer.program, std::span{arguments}.subspan(1));
    }
  }
  return !arguments.empty() && arguments.front() == "inspect" ? parse_inspect(arguments) : parse_own(arguments);
}

}  // namespace portico::cli
