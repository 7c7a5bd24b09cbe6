// The command line of tensorflow_model_server.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <format>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "base/version.h"
#include "cli/access_flags.h"
#include "cli/peers/gaps.h"
#include "cli/peers/peers.h"
#include "cli/peers/ssl_flags.h"
#include "cli/port_flags.h"
#include "cli/shared_flags.h"
#include "repository/tfserving/model_list.h"

namespace portico::cli {
namespace {

auto gaps() -> std::vector<Gap> {
  using enum Gap::Kind;
  return {
      {refused, "ALTS is not supported; use TLS, with --ssl_config_file", {"use_alts_credentials"}},
      {idle,
       "all work shares the cores that --threads gives",
       {},
       {"rest_api_num_threads", "grpc_max_threads", "num_load_threads", "num_unload_threads",
        "tensorflow_inter_op_parallelism", "thread_pool_factory_config_file", "num_tflite_pools",
        "num_tflite_interpreters_per_pool"}},
      {idle,
       "a failed load is tried again when its files change",
       {},
       {"max_num_load_retries", "load_retry_interval_micros"}},
      {idle,
       "TensorFlow's models run on OpenVINO",
       {"xla_cpu_compilation_enabled", "xla_gpu_compilation_enabled", "skip_initialize_tpu", "enable_profiler",
        "remove_unused_fields_from_bundle_metagraph", "flush_filesystem_caches", "enable_signature_method_name_check"},
       {"platform_config_file", "tensorflow_session_config_file", "per_process_gpu_memory_fraction",
        "mixed_precision"}},
      {idle,
       "warm-up records are not read; a model warms up on zeros",
       {"enable_model_warmup"},
       {"num_request_iterations_for_warmup"}},
      {idle, "gRPC connections are not tuned", {}, {"grpc_channel_arguments"}},
  };
}

struct Flags {
  ServeCommand command{.server = {.rollout = {.readiness = Readiness::every_model}, .permissions = {.reload = {}}},
                       .exit_unless_ready = false};
  tfserving::ListSettings models{.model_name = "default"};
  double files_poll_seconds = 1;
  double config_poll_seconds = 0;
  unsigned intra_op_threads = 0;
  unsigned session_threads = 0;
  std::string tags = "serve";

  bool batches = false;
  std::string batching_file;

  std::string host = "0.0.0.0";
  std::uint16_t grpc_port = 8500;
  std::uint16_t rest_port = 0;
  std::string socket_path;
  std::int32_t rest_timeout_ms = 30'000;
  std::string monitoring_file;

  Gaps unmet{gaps()};
};

/// Zero, which means never, for a number that is not positive.
auto interval_of(double seconds) -> Duration {
  return std::chrono::duration_cast<Duration>(std::chrono::duration<double>{std::clamp(seconds, 0.0, 1e9)});
}

void add_model_flags(CLI::App& app, Flags& flags) {
  tfserving::ListSettings& models = flags.models;
  app.add_option("--model_config_file", models.config_file, "The models.config that lists the models");
  app.add_option("--model_config_file_poll_wait_seconds", flags.config_poll_seconds,
                 "How often to read it again; 0 for never [0]");
  app.add_option("--model_name", models.model_name, "Without that file, the name of the one model [default]");
  app.add_option("--model_base_path", models.model_base_path, "Its folder of numbered versions");
  app.add_option("--file_system_poll_wait_seconds", flags.files_poll_seconds,
                 "How often to look for new versions; 0 for never [1]");
  app.add_option("--saved_model_tags", flags.tags, "Only serve is supported [serve]");
  app.add_flag("--prefer_tflite_model", models.common.prefers_tflite, "Serve a version's model.tflite if it has one");
  app.add_flag("--allow_version_labels_for_unavailable_models", "Always so: a label moves once its version serves");
  app.add_option("--tensorflow_intra_op_parallelism", flags.intra_op_threads, "Cores for one run [1]");
  app.add_option("--tensorflow_session_parallelism", flags.session_threads, "The same");

  app.add_flag("--enable_batching", flags.batches, "Declare that the rows of every model are independent");
  app.add_option("--batching_parameters_file", flags.batching_file, "The size and delay of a batch");
  app.add_flag("--enable_per_model_batching_parameters", models.common.batching_per_model,
               "Read those from each version's batching_params.pbtxt");
}

void add_server_flags(CLI::App& app, Flags& flags) {
  const auto port = CLI::Range{0, 65535}.description("");
  app.add_option("--port", flags.grpc_port, "For gRPC; 0 for none [8500]")->type_name("PORT")->check(port);
  app.add_option("--grpc_socket_path", flags.socket_path, "A Unix socket for gRPC")->type_name("PATH");
  app.add_option("--rest_api_port", flags.rest_port, "For REST; 0 for none [0]")->type_name("PORT")->check(port);
  app.add_option("--rest_api_timeout_in_ms", flags.rest_timeout_ms, "How long a REST request may wait [30000]");
  app.add_flag("--enable_serialization_as_tensor_content", flags.command.server.tfserving.replies_in_tensor_content,
               "Reply in tensor_content, not in the list for each type");
  app.add_flag_callback(
      "--rest_api_enable_cors_support", [&flags] { flags.command.server.cors.origins.emplace_back("*"); },
      "Let any web page call");
  app.add_option("--monitoring_config_file", flags.monitoring_file, "Another path for /metrics, or none at all")
      ->type_name("FILE");
  app.add_flag("--enable_grpc_healthcheck_service", "Always so");
}

auto choose_batching(Flags& flags) -> Result<void> {
  tfserving::CommonSettings& common = flags.models.common;
  if (!flags.batches) {
    common.batching_per_model = false;
    if (flags.batching_file.empty()) return {};
    return invalid("--batching_parameters_file needs --enable_batching");
  }
  common.batching.emplace();
  if (flags.batching_file.empty()) return {};
  PORTICO_ASSIGN(common.batching, tfserving::read_batching_parameters(flags.batching_file));
  flags.command.notes.append_range(std::exchange(common.batching->notes, {}));
  return {};
}

auto choose_models(Flags& flags) -> Result<void> {
  tfserving::ListSettings& models = flags.models;
  ServerSettings& server = flags.command.server;
  if (models.config_file.empty() && models.model_base_path.empty()) {
    return invalid("give --model_base_path or --model_config_file");
  }
  if (models.config_file.native().contains("://"))
    return invalid("--model_config_file: remote storage is not supported");
  if (flags.tags != "serve") return invalid("--saved_model_tags: only serve is supported; export with that tag");
  if (const unsigned threads = std::max(flags.intra_op_threads, flags.session_threads); threads > 0) {
    models.common.threads = threads;
  }
  models.clients_load_anything = server.permissions.load_models.has_value();
  models.reread_interval = interval_of(flags.config_poll_seconds);

  // One look serves for both, so it comes as often as either is due.
  const double shorter = std::min(flags.files_poll_seconds, flags.config_poll_seconds);
  server.rollout.poll_interval =
      interval_of(shorter > 0 ? shorter : std::max(flags.files_poll_seconds, flags.config_poll_seconds));

  const auto list = std::make_shared<tfserving::ModelList>(std::move(models));
  server.sources.push_back({.list = [list] { return list->entries(); }, .remotes = [list] { return list->remotes(); }});
  server.tfserving.replace_models = [list](const auto& config) { return list->replace(config); };
  return {};
}

auto choose_listeners(Flags& flags) -> Result<void> {
  using enum transport::Protocols;
  std::vector<transport::Address>& listeners = flags.command.listeners;
  if (flags.rest_port != 0 && flags.rest_port == flags.grpc_port)
    return invalid("--port and --rest_api_port must differ");
  if (flags.rest_port != 0) listeners.push_back({flags.host, flags.rest_port, http});
  if (flags.grpc_port != 0) listeners.push_back({flags.host, flags.grpc_port, grpc});
  if (!flags.socket_path.empty()) listeners.push_back({.protocols = grpc, .socket_path = flags.socket_path});
  if (listeners.empty()) return invalid("give --port, --grpc_socket_path or --rest_api_port");
  if (flags.rest_timeout_ms > 0) {
    flags.command.server.tfserving.rest_timeout = std::chrono::milliseconds{flags.rest_timeout_ms};
  }
  return {};
}

void choose_metrics(Flags& flags) {
  if (flags.monitoring_file.empty()) return;
  if (const auto wanted = tfserving::read_monitoring(flags.monitoring_file)) {
    flags.command.server.metrics = {.is_on = wanted->is_on, .path = wanted->path};
  } else {
    flags.command.notes.push_back(no_effect_note("--monitoring_config_file", wanted.error().message));
  }
}

auto complete(const CLI::App& app, Flags& flags) -> Result<void> {
  PORTICO_ASSIGN(flags.command.notes, flags.unmet.report(app));
  choose_metrics(flags);
  PORTICO_TRY(choose_batching(flags));
  PORTICO_TRY(choose_models(flags));
  return choose_listeners(flags);
}

}  // namespace

auto parse_tensorflow(std::string_view program, std::span<const std::string> arguments) -> ParsedServe {
  Flags flags;
  CLI::App app{"Serves models with TensorFlow Serving's flags and defaults.", std::string{program}};
  app.set_version_flag("--version", std::format("portico {}", program_version()), "Print the version and exit");
  app.add_option("--host", flags.host, "The address to listen on [0.0.0.0]")->type_name("HOST");
  add_log_format_flags(app, flags.command.log);
  add_hardware_flags(app, flags.command.server);
  add_access_flags(app, flags.command.server);
  add_limit_flags(app, flags.command.server);
  add_port_flags(app, flags.command);

  app.option_defaults()->group(peer_flags)->take_last();
  add_model_flags(app, flags);
  add_server_flags(app, flags);
  add_ssl_config_flag(app, flags.command);
  flags.unmet.add_to(app);
  app.final_callback([&] {
    if (const auto completed = complete(app, flags); !completed) throw CLI::ValidationError{completed.error().message};
  });

  // Scripts write --flag=$UNSET for a flag's default. That must not turn the keys off.
  std::vector given{std::from_range, arguments};
  std::erase_if(given, [](const std::string& flag) {
    return flag.starts_with("--") && flag.find('=') == flag.size() - 1 && flag != "--api-keys-file=";
  });
  PORTICO_TRY(parse_flags(app, given));
  return std::move(flags.command);
}

}  // namespace portico::cli
