#include "cli/arguments.h"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <format>
#include <map>
#include <span>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>
#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include "base/version.h"

namespace portico::cli {
namespace {

constexpr int usage_error = 2;

void add_model_flags(CLI::App& app, ServerSettings& settings) {
  app.add_option("--engine", settings.overrides.engine, "By default ONNX runs on onnxruntime, and the rest on openvino")
      ->type_name("NAME");
  app.add_option("--device", settings.overrides.device, "cpu, or an OpenVINO device such as GPU [cpu]")
      ->type_name("NAME");
  app.add_option("--image", settings.overrides.image, "How pictures are scaled: raw, unit, imagenet or yolo")
      ->type_name("PRESET");
  app.add_option("--labels", settings.overrides.labels, "The names of the classes, one a line")->type_name("FILE");
  app.add_option("--threads", settings.threads, "Cores to use [those that affinity and the cgroup quota allow]")
      ->type_name("N")
      ->check(CLI::Range{1, 4096}.description(""));
}

void add_size_flag(CLI::App& app, const std::string& name, auto& size, const std::string& help) {
  app.add_option(name, size, help)
      ->type_name("SIZE")
      ->transform(CLI::AsSizeValue{true}.description(""))
      ->check(CLI::PositiveNumber.description(""))
      ->group("Limits");
}

void add_limit_flags(CLI::App& app, ServerSettings& settings) {
  add_size_flag(app, "--max-request-size", settings.limits.max_request_size, "One request, after decompression [1GiB]");
  add_size_flag(app, "--max-buffered-size", settings.max_buffered_size,
                "All requests and replies held at once [a quarter of the memory limit]");
  app.add_option("--max-queue", settings.max_queue, "Waiting requests per model [1024]")
      ->type_name("N")
      ->check(CLI::PositiveNumber.description(""))
      ->group("Limits");
  app.add_option("--max-pixels", settings.max_pixels, "Pixels in one picture [128000000]")
      ->type_name("N")
      ->check(CLI::PositiveNumber.description(""))
      ->group("Limits");

  const auto set_timeout = [&settings](double seconds) {
    settings.limits.read_timeout = std::chrono::duration_cast<Duration>(std::chrono::duration<double>{seconds});
  };
  const std::map<std::string, double> seconds_per_unit{{"ms", 1e-3}, {"s", 1}, {"m", 60}, {"h", 3600}};
  app.add_option_function<double>("--read-timeout", set_timeout, "Silence in the middle of a request [60s]")
      ->type_name("TIME")
      ->transform(CLI::AsNumberWithUnit{seconds_per_unit}.description(""))
      ->check(CLI::Range{1e-3, 1e9}.description(""))
      ->group("Limits");
}

auto add_serve(CLI::App& app, ServeCommand& command) -> CLI::App* {
  CLI::App* serve = app.add_subcommand("serve", "Serve models over HTTP and gRPC");
  serve->add_option("source", command.server.sources, "A model file, a model's folder, or a folder of models")
      ->type_name("[NAME=]PATH")
      ->required();
  serve->add_option("--host", command.host, "The address to listen on [127.0.0.1]")->type_name("HOST");
  serve->add_option("--port", command.ports, "Repeatable; 0 picks a free one. Every port speaks every protocol [8000]")
      ->type_name("PORT")
      ->check(CLI::Range{0, 65535}.description(""))
      ->delimiter(',')
      ->allow_extra_args(false);
  add_model_flags(*serve, command.server);
  add_limit_flags(*serve, command.server);
  serve->footer("Each flag also reads a variable: --max-queue reads PORTICO_MAX_QUEUE, and so on.");
  return serve;
}

auto add_inspect(CLI::App& app, InspectCommand& command) -> CLI::App* {
  CLI::App* inspect = app.add_subcommand("inspect", "Load models without listening, and describe them");
  inspect->add_option("source", command.server.sources, "As for serve")->type_name("[NAME=]PATH")->required();
  inspect->add_flag("--json", command.json, "Print JSON");
  add_model_flags(*inspect, command.server);
  return inspect;
}

/// CLI11 splits an argument in brackets as a list of its own. A NUL after it, which no argument can hold, stops that.
auto shield_arrays(std::span<const char* const> arguments) -> std::vector<std::string> {
  std::vector<std::string> shielded{arguments.begin(), arguments.end()};
  if (shielded.empty() || shielded.front() != "infer") return shielded;
  for (std::string& argument : shielded) {
    if (argument.starts_with('[')) argument += '\0';
  }
  return shielded;
}

auto unshield(std::string argument) -> std::string {
  std::erase(argument, '\0');
  return argument;
}

auto add_infer(CLI::App& app, InferCommand& command) -> CLI::App* {
  CLI::App* infer = app.add_subcommand("infer", "Send one request to a local model or a server, and print the result");
  infer->add_option("source", command.source, "As for serve, or http://HOST:PORT[/v2/models/NAME]")
      ->type_name("PATH|URL")
      ->required();
  infer->add_option("input", command.inputs, "A picture or other file, a .npy or .json file, JSON, or text")
      ->type_name("[NAME=]VALUE")
      ->required();
  infer->add_option("--model", command.model, "Which model of a server or a folder of models")->type_name("NAME");
  infer->add_option("--output", command.output, "Only this output")->type_name("NAME");
  infer->add_option("--top", command.top, "The best classes to show; 0 shows the values [5 if there are labels]")
      ->type_name("K")
      ->check(CLI::NonNegativeNumber.description(""));
  infer->add_flag("--json", command.json, "Print the server's JSON reply");
  add_model_flags(*infer, command.server);
  for (CLI::Option* option : infer->get_options()) option->transform(unshield);
  return infer;
}

/// CLI11 can read variables itself, but passes over a wrong value in silence.
void read_environment(CLI::App& command) {
  for (CLI::Option* option : command.get_options()) {
    if (!option->empty() || option->get_positional() || option == command.get_help_ptr()) continue;
    const std::string variable =
        "PORTICO_" + absl::AsciiStrToUpper(absl::StrReplaceAll(option->get_single_name(), {{"-", "_"}}));
    const char* value = std::getenv(variable.c_str());  // NOLINT(concurrency-mt-unsafe): no other thread exists yet.
    // Kubernetes sets PORTICO_PORT=tcp://... in every pod beside a service named portico.
    if (value == nullptr || *value == '\0' || std::string_view{value}.starts_with("tcp://")) continue;
    try {
      option->add_result(value)->run_callback();
    } catch (const CLI::ParseError& error) {
      throw CLI::ValidationError{variable, error.what()};
    }
  }
}

}  // namespace

auto parse_arguments(int argc, const char* const* argv) -> std::expected<Command, int> {
  CLI::App app{"Portico puts a trained model behind an API.", "portico"};
  app.set_version_flag("--version", std::format("portico {}", program_version()), "Print the version and exit");
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(34);

  ServeCommand serve;
  InspectCommand inspect;
  InferCommand infer;
  const CLI::App* serving = add_serve(app, serve);
  add_inspect(app, inspect);
  const CLI::App* inferring = add_infer(app, infer);
  try {
    std::vector<std::string> arguments = shield_arrays({argv + 1, argv + argc});
    std::ranges::reverse(arguments);  // As CLI11 wants them.
    app.parse(arguments);
    if (app.get_subcommands().empty()) throw CLI::CallForHelp{};
    read_environment(*app.get_subcommands().front());
  } catch (const CLI::ParseError& error) {
    return std::unexpected{app.exit(error) == 0 ? 0 : usage_error};
  }
  if (serving->parsed()) return serve;
  if (inferring->parsed()) return infer;
  return inspect;
}

}  // namespace portico::cli
