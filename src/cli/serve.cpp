#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <latch>
#include <print>
#include <thread>

#include <pthread.h>
#include <sys/resource.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/allocator.h"
#include "cli/commands.h"
#include "cli/example_call.h"
#include "cli/model_summary.h"
#include "server/server.h"

namespace portico::cli {
namespace {

constexpr std::chrono::seconds longest_drain{30};

/// Turns SIGINT or SIGTERM into a request to stop. A second signal ends the process at once.
/// Make it before any other thread, so that they all inherit its mask.
class StopSignal {
 public:
  StopSignal() {
    sigemptyset(&signals_);
    sigaddset(&signals_, SIGINT);
    sigaddset(&signals_, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
    watcher_ = std::jthread{[this](const std::stop_token& done) { watch(done); }};
  }

  ~StopSignal() {
    watcher_.request_stop();
    pthread_kill(watcher_.native_handle(), SIGINT);
  }

  auto token() const -> std::stop_token { return received_.get_token(); }
  void wait() const { has_come_.wait(); }

 private:
  void watch(const std::stop_token& done) {
    for (int signal = 0; sigwait(&signals_, &signal) == 0 && !done.stop_requested();) {
      if (!received_.request_stop()) std::_Exit(128 + signal);
      has_come_.count_down();
    }
  }

  sigset_t signals_{};
  std::stop_source received_;
  std::latch has_come_{1};
  std::jthread watcher_;
};

/// The usual soft limit of 1,024 is there for `select`, which nothing here uses.
void allow_many_connections() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

auto url_of(std::string_view host, std::uint16_t port) -> std::string {
  return host.contains(':') ? std::format("http://[{}]:{}", host, port) : std::format("http://{}:{}", host, port);
}

auto local_url_of(const transport::Address& address) -> std::string {
  if (address.host == "0.0.0.0") return url_of("127.0.0.1", address.port);
  return url_of(address.host == "::" ? "::1" : address.host, address.port);
}

void print_summary(std::span<const ModelHandle> models, std::span<const transport::Address> addresses) {
  std::string text;
  for (const ModelHandle& model : models) text += summarize(*model) + '\n';
  for (const auto& [host, port] : addresses) text += std::format("Serving HTTP and gRPC on {}\n", url_of(host, port));
  std::print("{}\nTry it:\n  {}\n", text, example_call(*models.front(), local_url_of(addresses.front())));
  std::ignore = std::fflush(stdout);
}

auto start(Server& server, const ServeCommand& command, const std::stop_token& give_up) -> Result<void> {
  std::vector<transport::Address> addresses;
  for (const std::uint16_t port : command.ports) {
    PORTICO_ASSIGN(addresses.emplace_back(), server.listen(command.host, port));
  }

  std::vector<ModelHandle> models;
  for (const auto& [name, model] : server.load_models(give_up)) {
    if (model) {
      models.push_back(*model);
    } else {
      log::error("model {} cannot be served: {}", quote(name), model.error().message);
    }
  }
  if (give_up.stop_requested()) return {};
  if (models.empty()) return invalid("there is no model to serve");
  release_free_memory();
  print_summary(models, addresses);
  return {};
}

}  // namespace

auto run(const ServeCommand& command) -> int {
  std::ignore = std::signal(SIGPIPE, SIG_IGN);  // A log reader that has gone must not end the server.
  allow_many_connections();
  const StopSignal stop;
  Server server{command.server};
  if (const auto started = start(server, command, stop.token()); !started) {
    log::error("{}", started.error().message);
    return 1;
  }
  stop.wait();
  log::info("finishing accepted requests, then stopping");
  server.stop(Clock::now() + longest_drain);
  return 0;
}

}  // namespace portico::cli
