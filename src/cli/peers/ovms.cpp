#include "repository/ovms/ovms.h"

#include <array>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <format>
#include <functional>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include "base/version.h"
#include "cli/access_flags.h"
#include "cli/peers/gaps.h"
#include "cli/peers/peers.h"
#include "cli/port_flags.h"
#include "cli/shared_flags.h"
#include "metrics/ovms_names.h"
#include "repository/remote.h"
#include "server/compile_cache.h"

namespace portico::cli {
namespace {

struct Flag {
  std::string_view name;
  std::string_view help;
};

constexpr auto model_flags = std::to_array<Flag>({
    {"model_name", "The name of a single model"},
    {"model_path", "Its folder of numbered versions, or its file"},
    {"batch_size", "A number, -1, a range such as 1:8, or auto"},
    {"shape", "Such as (1,3,224,224), auto, or a JSON object by input"},
    {"layout", "Such as NHWC:NCHW, or a JSON object by tensor"},
    {"color_format", "The model's and the request's, such as RGB:BGR"},
    {"precision", "The request's type and the model's, such as uint8:fp32"},
    {"mean", "Subtracted: a number, or one a channel"},
    {"scale", "Divided by: a number, or one a channel"},
    {"model_version_policy", R"(JSON, such as {"all": {}} [the latest])"},
    {"nireq", "Runs at once [as many as the cores allow]"},
    {"target_device", "An OpenVINO device [CPU]"},
    {"plugin_config", "OpenVINO's properties, as a JSON object"},
});

auto gaps() -> std::vector<Gap> {
  using enum Gap::Kind;
  return {
      {refused, "custom operators are not supported; export the model with standard ones", {}, {"cpu_extension"}},
      {refused,
       "stateful models are not supported; export the state as inputs and outputs",
       {"stateful", "low_latency_transformation"}},
      {refused,
       "generative models and their downloads are not supported",
       {"pull", "configure", "overwrite_models"},
       {"source_model", "source_loras", "task", "gguf_filename", "extra_quantization_params", "allowed_media_domains",
        "allowed_local_media_path"}},
      {refused,
       "listing and editing are not supported; edit config.json, and check it with `portico inspect`",
       {"list_models", "add_to_config", "remove_from_config"}},
      {refused,
       "it is not supported; give --config_path, or --model_name with --model_path",
       {},
       {"model_repository_path"}},
      {idle,
       "all work shares the cores that --threads gives",
       {},
       {"grpc_workers", "rest_workers", "grpc_max_threads"}},
      {idle, "memory is taken as needed, up to --max-buffered-size", {}, {"grpc_memory_quota"}},
      {idle, "gRPC connections are not tuned", {}, {"grpc_channel_arguments"}},
      {idle, "requests are not traced", {"verbose_response"}, {"trace_path"}},
      {idle, "custom nodes are not run", {}, {"custom_node_resources_cleaner_interval_seconds"}},
      {idle,
       "no model keeps state",
       {"idle_sequence_cleanup"},
       {"sequence_cleaner_poll_wait_minutes", "max_sequence_number"}},
  };
}

struct Port {
  std::uint16_t number = 0;
  std::string addresses = "0.0.0.0";
};

struct Flags {
  ServeCommand command{.server = {.rollout = {.poll_interval = std::chrono::seconds{1}, .readiness = Readiness::always},
                                  .permissions = {.reload = {}},
                                  .tfserving = {.replies_in_tensor_content = true, .ok_message = "OK"}},
                       .exit_unless_ready = false};
  std::optional<std::string> config_path;
  std::string cache_dir;
  std::map<std::string, std::string> model;
  Port grpc;
  Port rest;
  bool metrics_are_on = false;
  std::string metrics_list;
  Gaps unmet{gaps()};
};

auto dashed(std::string_view name) -> std::string { return std::format("--{}", name); }

void add_source_flags(CLI::App& app, Flags& flags) {
  app.add_option("--config_path", flags.config_path, "The config.json that lists the models")->type_name("FILE");
  app.add_option("--cache_dir", flags.cache_dir, "As --compile-cache, which it outranks")->type_name("FOLDER");
  for (const auto& [name, help] : model_flags) {
    const auto keep = [&flags, name](const std::string& text) {
      if (!text.empty()) flags.model[std::string{name}] = text;
    };
    app.add_option_function<std::string>(dashed(name), keep, std::string{help});
  }
  add_duration_flag(app, "--file_system_poll_wait_seconds", flags.command.server.rollout.poll_interval,
                    "How often to look for changes; 0 for never [1]");
}

void add_port_flags(CLI::App& app, Flags& flags) {
  const auto add = [&](const std::string& name, const std::string& addresses, Port& port, const std::string& help) {
    app.add_option(name, port.number, help)->type_name("PORT")->check(CLI::Range{0, 65535}.description(""));
    app.add_option(addresses, port.addresses, "Its addresses, with commas between [0.0.0.0]")->type_name("HOSTS");
  };
  add("--port", "--grpc_bind_address", flags.grpc, "For gRPC; 0 for none [0]");
  add("--rest_port", "--rest_bind_address", flags.rest, "For REST; 0 for none [0]");
}

void add_log_flags(CLI::App& app, LogSettings& settings) {
  const auto set_level = [&settings](const std::string& name) {
    if (name == "WARNING") settings.least = log::Level::warning;
    if (name == "ERROR") settings.least = log::Level::error;
  };
  app.add_option_function<std::string>("--log_level", set_level, "INFO, WARNING or ERROR; DEBUG and TRACE are as INFO")
      ->transform(CLI::IsMember({"TRACE", "DEBUG", "INFO", "WARNING", "ERROR"}, CLI::ignore_case).description(""))
      ->type_name("LEVEL");
  const auto set_file = [&settings](const std::string& path) {
    if (!path.empty()) settings.file = path;
  };
  app.add_option_function<std::string>("--log_path", set_file, "Also write the log here")->type_name("FILE");
}

void add_key_and_cors_flags(CLI::App& app, ServerSettings& settings) {
  const auto set_keys = [&settings](const std::string& path) {
    if (!path.empty()) settings.api_keys_file = path;
  };
  app.add_option_function<std::string>("--api_key_file", set_keys, "As --api-keys-file: every route needs the key")
      ->type_name("FILE");
  transport::CorsSettings& cors = settings.cors;
  add_origins_flag(app, "--allowed_origins", cors, "Of web pages that may call [* if one of the next three is given]");
  app.add_option("--allowed_methods", cors.methods, "That they may use [any]")->type_name("LIST");
  app.add_option("--allowed_headers", cors.headers, "That they may send [any]")->type_name("LIST");
  app.add_flag("--allow_credentials", cors.allows_credentials, "They may send cookies and client certificates");
}

void complete_access(const CLI::App& app, ServeCommand& command) {
  transport::CorsSettings& cors = command.server.cors;
  const bool wants_cors = cors.allows_credentials || !cors.methods.empty() || !cors.headers.empty();
  if (wants_cors && cors.origins.empty() && app.count("--allowed_origins") == 0) cors.origins.emplace_back("*");
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread exists yet.
  if (!command.server.api_keys_file && std::getenv("API_KEY")) {
    command.notes.push_back(no_effect_note("API_KEY", "keys are read only from a file; give --api_key_file"));
  }
}

void add_metrics_flags(CLI::App& app, Flags& flags) {
  app.add_flag("--metrics_enable", flags.metrics_are_on, "Keep metrics for /metrics");
  app.add_option("--metrics_list", flags.metrics_list, "Which ovms_ families to serve, with commas between")
      ->type_name("NAMES");
}

/// The flags outrank the file. A file that cannot be read is reported as the models load.
void choose_metrics(Flags& flags) {
  ovms::Monitoring wanted{flags.metrics_are_on};
  for (const std::string_view name : absl::StrSplit(flags.metrics_list, ',', absl::SkipWhitespace{})) {
    wanted.families.emplace_back(absl::StripAsciiWhitespace(name));
  }
  if (!wanted.is_on) {
    if (!wanted.families.empty())
      flags.command.notes.push_back(no_effect_note("--metrics_list", "it needs --metrics_enable"));
    wanted =
        flags.config_path ? ovms::read_monitoring(*flags.config_path).value_or(ovms::Monitoring{}) : ovms::Monitoring{};
  }
  metrics::Settings& settings = flags.command.server.metrics;
  settings = metrics::ovms_settings(wanted.families, flags.command.notes);
  settings.is_on = wanted.is_on;
}

auto source_of(const Flags& flags) -> Result<Source> {
  if (flags.config_path) {
    if (!flags.model.empty()) {
      return invalid("{} does not go with --config_path; put it in that file", dashed(flags.model.begin()->first));
    }
    if (flags.config_path->contains("://")) return invalid("--config_path: remote storage is not supported");
    return Source{.list = [path = *flags.config_path] { return ovms::list_config(path); }};
  }
  if (!flags.model.contains("model_name") || !flags.model.contains("model_path")) {
    return invalid("give --config_path, or --model_name with --model_path");
  }
  PORTICO_TRY(ovms::entry_of_flags(flags.model));
  return Source{.list = [model = flags.model] {
    return ovms::entry_of_flags(model).transform([](ModelEntry entry) { return std::vector{std::move(entry)}; });
  }};
}

auto listeners_of(const Flags& flags) -> Result<std::vector<transport::Address>> {
  if (flags.grpc.number == flags.rest.number) {
    if (flags.grpc.number == 0) return invalid("give --port, --rest_port or both");
    return invalid("--port and --rest_port must differ");
  }
  using enum transport::Protocols;
  std::vector<transport::Address> listeners;
  for (const auto& [port, protocols] : {std::pair{flags.rest, http}, std::pair{flags.grpc, grpc}}) {
    if (port.number == 0) continue;
    for (const std::string_view address : absl::StrSplit(port.addresses, ',')) {
      const std::string_view host = absl::StripAsciiWhitespace(address);
      if (host.empty()) return invalid("a bind address is empty; give one such as 127.0.0.1");
      listeners.push_back({std::string{host}, port.number, protocols});
    }
  }
  return listeners;
}

auto complete(const CLI::App& app, Flags& flags) -> Result<void> {
  PORTICO_ASSIGN(flags.command.notes, flags.unmet.report(app));
  PORTICO_ASSIGN(flags.command.server.sources.emplace_back(), source_of(flags).transform(remote::with_remote_entries));
  PORTICO_ASSIGN(flags.command.listeners, listeners_of(flags));
  choose_metrics(flags);
  return {};
}

}  // namespace

auto parse_ovms(std::string_view program, std::span<const std::string> arguments) -> ParsedServe {
  Flags flags;
  CLI::App app{"Serves models with OpenVINO Model Server's flags and defaults.", std::string{program}};
  app.set_version_flag("--version", std::format("portico {}", program_version()), "Print the version and exit");
  add_log_format_flags(app, flags.command.log);
  add_hardware_flags(app, flags.command.server);
  add_access_flags(app, flags.command.server);
  add_limit_flags(app, flags.command.server);
  add_port_flags(app, flags.command);

  app.option_defaults()->group(peer_flags)->take_last();
  add_source_flags(app, flags);
  add_port_flags(app, flags);
  add_metrics_flags(app, flags);
  add_key_and_cors_flags(app, flags.command.server);
  add_log_flags(app, flags.command.log);
  flags.unmet.add_to(app);
  app.final_callback([&] {
    if (const auto completed = complete(app, flags); !completed) throw CLI::ValidationError{completed.error().message};
  });

  PORTICO_TRY(parse_flags(app, arguments));
  complete_access(app, flags.command);  // Only now, since variables may have filled some flags.
  if (!flags.cache_dir.empty()) flags.command.server.compile_cache = compile_cache_named(flags.cache_dir);
  return std::move(flags.command);
}

}  // namespace portico::cli
