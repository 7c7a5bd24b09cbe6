// The command line of tritonserver, which is also that of fastdeployserver.

#include "repository/triton/triton.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <format>
#include <optional>
#include <ranges>
#include <set>
#include <string>
#include <system_error>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>

#include "base/text.h"
#include "base/version.h"
#include "cli/access_flags.h"
#include "cli/peers/gaps.h"
#include "cli/peers/peers.h"
#include "cli/peers/ssl_flags.h"
#include "cli/port_flags.h"
#include "cli/shared_flags.h"
#include "metrics/triton_names.h"

namespace portico::cli {
namespace {

constexpr const char* boolean = "BOOL";

auto gaps() -> std::vector<Gap> {
  using enum Gap::Kind;
  return {
      {refused,
       "restricted calls are not supported; give keys their scopes in --api-keys-file",
       {},
       {"http-restricted-api", "grpc-restricted-protocol"}},
      {refused, "that endpoint is not supported; call the /v2 routes", {"allow-sagemaker", "allow-vertex-ai"}},
      {idle,
       "that endpoint is off",
       {},
       {"sagemaker-port", "sagemaker-safe-port-range", "sagemaker-thread-count", "vertex-ai-port",
        "vertex-ai-thread-count", "vertex-ai-default-model"}},
      {idle, "the GPU's metrics are not served; NVIDIA's DCGM exporter has them", {"allow-gpu-metrics"}},
      {idle, "metrics are read at each scrape", {}, {"metrics-interval-ms"}},
      {idle,
       "requests are not traced",
       {},
       {"trace-config", "trace-file", "trace-level", "trace-rate", "trace-count", "trace-log-frequency"}},
      {idle, "the log has no verbose level; --access-log shows each request", {"log-verbose"}},
      {idle, "the server's name is portico", {}, {"id"}},
      {idle, "a port belongs to one process", {"reuse-http-port", "reuse-grpc-port"}},
      {idle, "no model reads headers", {}, {"http-header-forward-pattern", "grpc-header-forward-pattern"}},
      {idle, "every request runs", {}, {"cache-config", "cache-directory", "response-cache-byte-size"}},
      {idle, "the engines are built in", {}, {"backend-directory", "repoagent-directory"}},
      {idle, "a failed load is tried again when asked for, or when its files change", {}, {"model-load-retry-count"}},
      {idle,
       "all work shares the cores that --threads gives",
       {},
       {"http-thread-count", "grpc-infer-thread-count", "model-load-thread-count", "buffer-manager-thread-count",
        "rate-limit", "rate-limit-resource", "host-policy"}},
      {idle,
       "memory is taken as needed, up to --max-buffered-size",
       {},
       {"grpc-infer-allocation-pool-size", "grpc-max-response-pool-size", "pinned-memory-pool-byte-size"}},
      {idle,
       "the engine manages the GPU",
       {"enable-peer-access"},
       {"cuda-memory-pool-byte-size", "cuda-virtual-address-size", "min-supported-compute-capability",
        "model-load-gpu-limit"}},
      {idle,
       "gRPC connections are not tuned",
       {"grpc-keepalive-permit-without-calls"},
       {"grpc-infer-response-compression-level", "grpc-keepalive-time", "grpc-keepalive-timeout",
        "grpc-http2-max-pings-without-data", "grpc-http2-min-recv-ping-interval-without-data",
        "grpc-http2-max-ping-strikes", "grpc-max-connection-age", "grpc-max-connection-age-grace"}},
  };
}

struct Endpoint {
  std::string protocol;
  std::uint16_t port = 0;
  std::string address = "0.0.0.0";
  bool is_on = true;
};

auto read_boolean(std::string_view text, bool& value) -> bool {
  const std::string word = absl::AsciiStrToLower(text);
  value = word == "true" || word == "on" || word == "1";
  return value || word == "false" || word == "off" || word == "0";
}

auto host_in(std::string_view address) -> std::string {
  return std::string{absl::StripSuffix(absl::StripPrefix(address, "["), "]")};
}

class CommandLine {
 public:
  explicit CommandLine(std::string_view program)
      : app_{std::format("Serves a model repository with {}'s flags and defaults.", program), std::string{program}} {
    settings().permissions.load_models =
        fail(Errc::unavailable, "clients may not load or unload models; start with --model-control-mode=explicit");
    app_.set_version_flag("--version", std::format("portico {}", program_version()), "Print the version and exit");
    add_log_format_flags(app_, command_.log, {{"default", LogFormat::text}, {"ISO8601", LogFormat::text_in_utc}});
    add_hardware_flags(app_, settings());
    add_access_flags(app_, settings());
    add_limit_flags(app_, settings());
    add_port_flags(app_, command_);
    add_model_flags();
    add_server_flags();
    add_metrics_flags();
    grpc_ssl_.add_to(app_, boolean);
    gaps_.add_to(app_, boolean);
    app_.callback([this] { finish(); });
  }

  auto parse(std::span<const std::string> arguments) -> ParsedServe {
    PORTICO_TRY(parse_flags(app_, spell_out(arguments)));
    // Triton would take the GPU unasked, so its users expect that.
    if (std::error_code ignored; !settings().overrides.device && std::filesystem::exists("/dev/nvidiactl", ignored)) {
      command_.notes.emplace_back("only models with KIND_GPU in their instance_group use this machine's GPU");
    }
    return command_;
  }

 private:
  auto settings() -> ServerSettings& { return command_.server; }

  static auto as_peer_flag(CLI::Option* option, const std::string& type) -> CLI::Option* {
    return option->type_name(type)->group(peer_flags)->take_last();
  }

  auto add(const std::string& name, auto& value, const std::string& type, const std::string& help) -> CLI::Option* {
    return as_peer_flag(app_.add_option(name, value, help), type);
  }

  auto add_list(const std::string& name, std::set<std::string>& values, const std::string& type,
                const std::string& help) -> CLI::Option* {
    return add(name, values, type, help)->take_all()->allow_extra_args(false);
  }

  void add_model_flags() {
    add_list("--model-repository,--model-store", repositories_, "PATH", "A folder of models; repeatable")->required();
    add("--model-control-mode", mode_, "MODE", "none, poll or explicit [none]")
        ->transform(CLI::IsMember({"none", "poll", "explicit"}, CLI::ignore_case).description(""));
    as_peer_flag(add_duration_flag(app_, "--repository-poll-secs", poll_interval_, "Between looks in poll mode [15]"),
                 "SECONDS");
    add_list("--load-model", first_models_, "NAME", "Loaded at start in explicit mode; repeatable, or * for all");
    add("--model-namespacing", has_namespaces_, boolean,
        "Start even if two models share a name; neither is served [false]");
    add("--backend-config", backend_settings_, "[BACKEND,]KEY=VALUE",
        "Repeatable; only default-max-batch-size and python's stub-timeout-seconds count")
        ->take_all()
        ->allow_extra_args(false);
    add("--model-config-name", options_.config_name, "NAME", "Prefer each model's configs/NAME.pbtxt");
    add("--disable-auto-complete-config", no_auto_complete_, boolean, "Require a full config for each model [false]");
    add("--strict-model-config", strict_config_, boolean, "The same, by its older name [false]");
    add("--exit-on-error", command_.exit_unless_ready, boolean, "Stop if a model fails at start [true]");
    add("--strict-readiness", strict_readiness_, boolean, "Be ready only once all models are [true]");
  }

  void add_server_flags() {
    for (auto& [protocol, port, address, is_on] : endpoints_) {
      add("--allow-" + protocol, is_on, boolean, "Open that port. Each speaks both HTTP and gRPC [true]");
      add(std::format("--{}-address", protocol), address, "HOST",
          std::format("The address to listen on [{}]", address));
      add(std::format("--{}-port", protocol), port, "PORT", std::format("0 picks a free one [{}]", port))
          ->check(CLI::Range{0, 65535}.description(""));
    }
    add("--http-max-input-size", max_input_size_, "BYTES", "As --max-request-size, and so for gRPC too")
        ->check(above_zero());
    add("--allow-client-shm", shared_memory_, boolean, "Let clients pass tensors in shared memory [false]");
    as_peer_flag(add_duration_flag(app_, "--exit-timeout-secs", command_.longest_drain,
                                   "How long accepted requests may take once told to stop [30]"),
                 "SECONDS");
    add("--log-info", log_info_, boolean, "Log what loads and unloads [true]");
    add("--log-warning", log_warning_, boolean, "Log warnings; turned off only with --log-info [true]");
    add("--log-error", log_error_, boolean, "Errors are logged either way [true]");
    add("--log-file", log_file_, "FILE", "Written as well as standard error");
  }

  void add_metrics_flags() {
    add("--allow-metrics", metrics_.is_on, boolean, "Keep metrics, and open their port [true]");
    add("--metrics-address", metrics_.address, "HOST", "The address to listen on [that of the first port]");
    add("--metrics-port", metrics_.port, "PORT", "It answers only /metrics; 0 picks a free one [8002]")
        ->check(CLI::Range{0, 65535}.description(""));
    add("--allow-cpu-metrics", metric_choices_.machine, boolean,
        "Serve those of the machine's cores and memory [true]");
    add("--metrics-config", metrics_settings_, "KEY=VALUE", "Repeatable; only counter_latencies counts")
        ->take_all()
        ->allow_extra_args(false);
  }

  /// getopt takes any unambiguous start of a flag's name, and an empty value after "=". A boolean may stand alone.
  auto spell_out(std::span<const std::string> arguments) const -> std::vector<std::string> {
    std::vector<std::string> spelt;
    for (const auto& [index, argument] : std::views::enumerate(arguments)) {
      const std::size_t equals = argument.find('=');
      const CLI::Option* flag = argument.starts_with("--") ? find_flag(argument.substr(0, equals)) : nullptr;
      if (!flag) {
        spelt.push_back(argument);
        continue;
      }
      spelt.push_back(flag->get_name());
      const auto rest = arguments.subspan(static_cast<std::size_t>(index) + 1);
      if (equals != std::string::npos) {
        spelt.push_back(argument.substr(equals + 1));
      } else if (flag->get_type_name() == boolean && (rest.empty() || rest.front().starts_with("--"))) {
        spelt.emplace_back("true");
      }
    }
    return spelt;
  }

  /// The one flag of the peer's that has this name, or else whose name starts so.
  auto find_flag(const std::string& start) const -> const CLI::Option* {
    const auto is_tritons = [](const CLI::Option* flag) {
      return flag->get_group() == peer_flags || flag->check_lname("log-format");
    };
    if (const CLI::Option* exact = app_.get_option_no_throw(start)) return is_tritons(exact) ? exact : nullptr;
    const auto matches = app_.get_options([&](const CLI::Option* flag) {
      const auto has_start = [&](const std::string& name) { return ("--" + name).starts_with(start); };
      return is_tritons(flag) && std::ranges::any_of(flag->get_lnames(), has_start);
    });
    return matches.size() == 1 ? matches.front() : nullptr;
  }

  /// Runs within the parse, which reports what it throws as a usage error.
  void finish() {
    report_gaps();
    read_backend_settings();
    choose_models();
    choose_listeners();
    choose_metrics();
    choose_log();
    grpc_ssl_.apply(command_);
    if (shared_memory_) settings().permissions.shared_memory = {};
    if (max_input_size_ && app_.count("--max-request-size") == 0) settings().limits.max_request_size = *max_input_size_;
  }

  void report_gaps() {
    const auto notes = gaps_.report(app_);
    if (!notes) throw CLI::ValidationError{notes.error().message};
    command_.notes.append_range(*notes);
  }

  void note(std::string_view flags, std::string_view reason) {
    command_.notes.push_back(no_effect_note(flags, reason));
  }

  void read_backend_settings() {
    constexpr std::string_view size_key = "default-max-batch-size=";
    constexpr std::string_view timeout_key = "stub-timeout-seconds=";
    bool has_others = false;
    for (std::string_view setting : backend_settings_) {
      std::string backend;
      if (const std::size_t comma = setting.find(','); comma < setting.find('=')) {
        backend = setting.substr(0, comma);
        setting.remove_prefix(comma + 1);
      }
      if (backend == "python" && setting.starts_with(timeout_key)) {
        options_.python_patience = setting.substr(timeout_key.size());
        continue;
      }
      if (!setting.starts_with(size_key)) {
        has_others = true;
        continue;
      }
      const auto size = parse_number<std::uint16_t>(setting.substr(size_key.size()));
      if (!size) throw CLI::ValidationError{"--backend-config", "default-max-batch-size must be from 0 to 65535"};
      options_.default_max_batch_sizes[backend] = *size;
    }
    if (has_others)
      note("--backend-config",
           "the engines are built in, and read only default-max-batch-size and stub-timeout-seconds");
  }

  void choose_models() {
    options_.auto_complete = !no_auto_complete_ && !strict_config_;
    settings().sources.push_back(
        triton::open_repositories({repositories_.begin(), repositories_.end()}, options_, has_namespaces_));

    RolloutSettings& rollout = settings().rollout;
    // Readiness is how a failure at start is noticed, so it is strict while one would end the process.
    rollout.readiness = strict_readiness_ || command_.exit_unless_ready ? Readiness::every_model : Readiness::always;
    if (mode_ == "poll") rollout.poll_interval = poll_interval_;
    if (mode_ != "explicit") {
      if (!first_models_.empty()) throw CLI::ValidationError{"--load-model", "it needs --model-control-mode=explicit"};
      return;
    }
    settings().permissions.load_models = {};
    if (!first_models_.contains("*")) {
      rollout.only.emplace(std::from_range, first_models_);
    } else if (first_models_.size() > 1) {
      throw CLI::ValidationError{"--load-model", "* means all models; give it alone"};
    }
  }

  void choose_listeners() {
    for (const auto& [protocol, port, address, is_on] : endpoints_) {
      if (!is_on) continue;
      using enum transport::Protocols;
      const std::string host = host_in(address);
      auto& listeners = command_.listeners;
      if (port != 0 && !listeners.empty() && listeners.front().host == host && listeners.front().port == port) {
        listeners.front().protocols = http_and_grpc;
      } else {
        listeners.push_back({host, port, protocol == "http" ? http : grpc});
      }
    }
    if (command_.listeners.empty()) {
      throw CLI::ValidationError{"--allow-http", "it and --allow-grpc are both false; turn one on"};
    }
  }

  void choose_metrics() {
    bool has_others = false;
    for (std::string_view setting : metrics_settings_) {
      if (!absl::ConsumePrefix(&setting, "counter_latencies=")) {
        has_others = true;
      } else if (!read_boolean(setting, metric_choices_.latencies)) {
        throw CLI::ValidationError{"--metrics-config", "counter_latencies must be true or false"};
      }
    }
    if (has_others) note("--metrics-config", "only counter_latencies is read; the portico_ histograms give quantiles");

    settings().metrics = metrics::triton_settings(metric_choices_);
    settings().metrics.is_on = metrics_.is_on;
    const auto& listeners = command_.listeners;
    const bool is_open_already =
        metrics_.port != 0 && std::ranges::contains(listeners, metrics_.port, &transport::Address::port);
    if (!metrics_.is_on || is_open_already) return;
    const std::string host = metrics_.address.empty() ? listeners.front().host : host_in(metrics_.address);
    command_.metrics_port = {{host, metrics_.port, transport::Protocols::http}, app_.count("--metrics-port") > 0};
  }

  void choose_log() {
    if (!log_file_.empty()) command_.log.file = log_file_;
    if (!log_info_) command_.log.least = log_warning_ ? log::Level::warning : log::Level::error;
    if (log_info_ && !log_warning_) note("--log-warning", "warnings are logged unless --log-info is false too");
    if (!log_error_) note("--log-error", "errors are always logged");
  }

  CLI::App app_;
  ServeCommand command_;

  std::set<std::string> repositories_;
  std::set<std::string> first_models_;
  std::string mode_ = "none";
  Duration poll_interval_ = std::chrono::seconds{15};
  triton::Options options_;
  std::vector<std::string> backend_settings_;
  bool has_namespaces_ = false;
  bool no_auto_complete_ = false;
  bool strict_config_ = false;
  bool strict_readiness_ = true;

  std::array<Endpoint, 2> endpoints_{Endpoint{"http", 8000}, Endpoint{"grpc", 8001}};
  std::optional<std::size_t> max_input_size_;
  bool shared_memory_ = false;

  Endpoint metrics_{"metrics", 8002, ""};
  metrics::TritonChoices metric_choices_;
  std::vector<std::string> metrics_settings_;

  bool log_info_ = true;
  bool log_warning_ = true;
  bool log_error_ = true;
  std::string log_file_;

  TritonSsl grpc_ssl_;
  Gaps gaps_{gaps()};
};

}  // namespace

auto parse_triton(std::string_view program, std::span<const std::string> arguments) -> ParsedServe {
  return CommandLine{program}.parse(arguments);
}

}  // namespace portico::cli
