#include "cli/shared_flags.h"

#include <chrono>
#include <cstdlib>
#include <map>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include "base/cache_home.h"
#include "base/text.h"
#include "cli/access_flags.h"
#include "server/compile_cache.h"

namespace portico::cli {
namespace {

void add_size_flag(CLI::App& app, const std::string& name, auto& size, const std::string& help) {
  app.add_option(name, size, help)
      ->type_name("SIZE")
      ->transform(CLI::AsSizeValue{true}.description(""))
      ->check(above_zero())
      ->group("Limits");
}

void add_compile_cache_flag(CLI::App& app, ServerSettings& settings) {
  if (const auto home = cache_home()) settings.compile_cache = *home / "compiled";
  const auto set = [&settings](const std::string& folder) { settings.compile_cache = compile_cache_named(folder); };
  app.add_option_function<std::string>("--compile-cache", set,
                                       "Where OpenVINO's compiled models are kept, or off [~/.cache/portico/compiled]")
      ->type_name("FOLDER");
}

/// CLI11 can read variables itself, but passes over a wrong value in silence.
void read_environment(CLI::App& command) {
  for (CLI::Option* option : command.get_options()) {
    if (!option->empty() || option->get_positional() || option == command.get_help_ptr()) continue;
    if (option == command.get_version_ptr() || option->get_group() == peer_flags) continue;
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

void add_hardware_flags(CLI::App& app, ServerSettings& settings) {
  app.add_option("--device", settings.overrides.device,
                 "cpu, cuda[:N], or an OpenVINO device such as GPU. It outranks every model's settings")
      ->type_name("NAME");
  app.add_option("--python", settings.overrides.python,
                 "The interpreter or environment of models that run in Python. It outranks their settings [python3]")
      ->type_name("PATH");
  app.add_option("--pull-python", settings.pulling.python, "The one that pulls remote sources [as --python]")
      ->type_name("PATH");
  app.add_option("--threads", settings.threads, "Cores to use [those that affinity and the cgroup quota allow]")
      ->type_name("N")
      ->check(CLI::Range{1, 4096}.description(""));
  add_compile_cache_flag(app, settings);
}

void add_access_flags(CLI::App& app, ServerSettings& settings) {
  const auto allow = [&permissions = settings.permissions] { permissions.load_models = permissions.reload = {}; };
  app.add_flag_callback("--allow-admin", allow, "Let clients load, unload and reload the sources' models");
  add_caller_flags(app, settings);
}

void add_limit_flags(CLI::App& app, ServerSettings& settings) {
  add_duration_flag(app, "--pull-interval", settings.pulling.interval,
                    "How often to look at remote repositories; 0 for only at start [30s]");
  add_size_flag(app, "--max-request-size", settings.limits.max_request_size, "One request, after decompression [1GiB]");
  add_size_flag(app, "--max-buffered-size", settings.max_buffered_size,
                "All requests and replies held at once [a quarter of the memory limit]");
  app.add_option("--max-queue", settings.max_queue, "Waiting requests per model [1024]")
      ->type_name("N")
      ->check(above_zero())
      ->group("Limits");
  app.add_option("--max-pixels", settings.max_pixels, "Pixels in one picture [128000000]")
      ->type_name("N")
      ->check(above_zero())
      ->group("Limits");

  add_duration_flag(app, "--read-timeout", settings.limits.read_timeout, "Silence in the middle of a request [60s]")
      ->check(CLI::Range{1e-3, 1e9}.description(""))
      ->group("Limits");
}

auto above_zero() -> CLI::Validator {
  const auto check = [](std::string& text) {
    return CLI::PositiveNumber(text).empty() ? "" : "expected a number above 0, got " + quote(text);
  };
  return {check, ""};
}

auto add_duration_flag(CLI::App& app, const std::string& name, Duration& duration, const std::string& help)
    -> CLI::Option* {
  const auto set = [&duration](double seconds) {
    duration = std::chrono::duration_cast<Duration>(std::chrono::duration<double>{seconds});
  };
  const std::map<std::string, double> seconds_per_unit{{"ms", 1e-3}, {"s", 1}, {"m", 60}, {"h", 3600}};
  return app.add_option_function<double>(name, set, help)
      ->type_name("TIME")
      ->transform(CLI::AsNumberWithUnit{seconds_per_unit}.description(""))
      ->check(CLI::Range{0.0, 1e9}.description(""));
}

auto parse_flags(CLI::App& app, std::span<const std::string> arguments) -> std::expected<void, int> {
  app.get_formatter()->column_width(34);
  try {
    app.parse(std::vector<std::string>{arguments.rbegin(), arguments.rend()});  // As CLI11 wants them.
    read_environment(app.get_subcommands().empty() ? app : *app.get_subcommands().front());
  } catch (const CLI::ParseError& error) {
    return std::unexpected{app.exit(error) == 0 ? 0 : usage_error};
  }
  return {};
}

}  // namespace portico::cli
