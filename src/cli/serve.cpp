#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <print>
#include <ranges>
#include <thread>

#include "base/log.h"
#include "base/resources.h"
#include "cli/access_log.h"
#include "cli/allocator.h"
#include "cli/commands.h"
#include "cli/example_call.h"
#include "cli/logger.h"
#include "cli/model_summary.h"
#include "cli/port_flags.h"
#include "cli/stop_signal.h"
#include "server/server.h"

namespace portico::cli {
namespace {

/// For models to end and be freed, once requests have had their time.
constexpr Duration time_to_unload = std::chrono::seconds{3};

/// A part of the limit on files is kept back, so that models and certificates can still be read.
void make_room_for_connections(transport::Limits& limits) {
  const std::size_t files = raise_file_limit();
  const std::size_t most = files / 4 * 3;
  if (limits.max_connections <= most) return;
  if (limits.max_connections != transport::Limits{}.max_connections) {
    log::warning("--max-connections is lowered to {}, since only {} files may be open; raise `ulimit -Hn`", most,
                 files);
  }
  limits.max_connections = most;
}

auto url_of(std::string_view host, const transport::Address& address) -> std::string {
  const std::string authority = host.contains(':') ? std::format("[{}]", host) : std::string{host};
  return std::format("{}://{}:{}", address.tls ? "https" : "http", authority, address.port);
}

auto place_of(const transport::Address& address) -> std::string {
  return address.socket_path.empty() ? url_of(address.host, address) : "unix:" + address.socket_path;
}

auto local_url_of(const transport::Address& address) -> std::string {
  if (!address.socket_path.empty()) return address.tls ? "https://localhost" : "http://localhost";
  if (address.host == "0.0.0.0") return url_of("127.0.0.1", address);
  return url_of(address.host == "::" ? "::1" : address.host, address);
}

auto name_of(transport::Protocols protocols) -> std::string_view {
  if (protocols == transport::Protocols::http_and_grpc) return "HTTP and gRPC";
  return protocols == transport::Protocols::http ? "HTTP" : "gRPC";
}

auto way_in(const ServeCommand& command, const transport::Address& address) -> WayIn {
  const transport::CredentialSource& source = command.credentials ? command.credentials : command.grpc_credentials;
  const auto names_authorities = [](const auto& credentials) { return credentials.client_authorities.has_value(); };
  return {.address = address,
          .url = local_url_of(address),
          .needs_key = command.server.api_keys_file.has_value(),
          .needs_certificate = address.tls && source().transform(names_authorities).value_or(false)};
}

void print_summary(const ModelStatuses& models, std::span<const transport::Address> addresses, const WayIn& way) {
  std::string text;
  for (const ModelStatus& model : std::views::values(models)) {
    for (const VersionStatus& version : std::views::values(model.versions)) {
      if (version.model) text += summarize(*version.model, model.aliases) + '\n';
    }
  }
  for (const transport::Address& address : addresses) {
    text += std::format("Serving {} on {}\n", name_of(address.protocols), place_of(address));
  }
  std::print("{}\nTry it:\n  {}\n", text, example_call(models, way));
  std::ignore = std::fflush(stdout);
}

auto open_metrics_port(Server& server, const MetricsPort& port) -> Result<void> {
  const auto bound = server.listen_for_scrapes(port.address);
  if (bound) {
    std::println("Metrics are at {}/metrics\n", place_of(*bound));
  } else if (port.was_asked_for) {
    return Failure{bound.error().within("--metrics-port")};
  } else {
    log::warning("port {} cannot be opened, so /metrics is on the other ports alone; choose one with --metrics-port",
                 port.address.port);
  }
  return {};
}

auto open_health_port(Server& server, const transport::Address& first, std::uint16_t port) -> Result<void> {
  const std::string host = first.socket_path.empty() ? first.host : "127.0.0.1";
  const auto bound = server.listen_for_probes({host, port, transport::Protocols::http});
  if (!bound) return Failure{bound.error().within("--health-port")};
  std::println("Health checks are at {}/v2/health/ready\n", place_of(*bound));
  return {};
}

/// False if it was told to give up first.
auto start(Server& server, const ServeCommand& command, const std::stop_token& give_up) -> Result<bool> {
  std::vector<transport::Address> addresses;
  for (const transport::Address& address : command.listeners) {
    PORTICO_ASSIGN(addresses.emplace_back(), server.listen(address));
  }
  if (command.metrics_port) PORTICO_TRY(open_metrics_port(server, *command.metrics_port));
  if (command.health_port) PORTICO_TRY(open_health_port(server, addresses.front(), *command.health_port));
  const Result<void> loaded = server.load_models(give_up);
  if (give_up.stop_requested()) return false;
  PORTICO_TRY(loaded);
  if (command.exit_unless_ready && !server.catalog().is_ready()) {
    if (command.server.rollout.readiness == Readiness::any_model) return invalid("there is no model to serve");
    return invalid("not every model can be served; mend them, or start with --exit-on-error=false");
  }
  print_summary(server.catalog().statuses(), addresses, way_in(command, addresses.front()));
  return true;
}

void drain(Server& server, Duration delay, Duration timeout) {
  server.turn_unready();
  if (delay > Duration::zero()) {
    log::info("unready, and serving for {} more", std::chrono::duration<double>{delay});
    std::this_thread::sleep_for(delay);
  }
  log::info("finishing accepted requests, then stopping");
  const TimePoint deadline = Clock::now() + timeout;
  server.drain(deadline);
  if (Clock::now() >= deadline) log::warning("--drain-timeout has passed; any connection still open was cut");
  server.stop(deadline);
}

auto serve(ServeCommand command) -> Result<void> {
  std::ignore = std::signal(SIGPIPE, SIG_IGN);  // A log reader that has gone must not end the server.
  make_room_for_connections(command.server.limits);
  const StopSignal stop{command.drain_delay + command.longest_drain + time_to_unload};
  PORTICO_TRY(secure_ports(command));
  for (const std::string& note : command.notes) log::warning("{}", note);

  ServerSettings settings = command.server;
  settings.rollout.release_memory = release_free_memory;
  if (command.log.has_access_log) settings.access_log = start_access_log();
  const std::jthread releasing = keep_releasing_free_memory();
  Server server{std::move(settings)};
  PORTICO_ASSIGN(const bool has_started, start(server, command, stop.token()));
  stop.wait();
  drain(server, has_started ? command.drain_delay : Duration::zero(), command.longest_drain);
  return {};
}

}  // namespace

auto run(const ServeCommand& command) -> int {
  const auto served = start_logging(command.log).and_then([&] { return serve(command); });
  if (!served) log::error("{}", served.error().message);
  return served ? 0 : 1;
}

}  // namespace portico::cli
