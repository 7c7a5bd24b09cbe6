#include "capi/server.h"

#include <algorithm>
#include <filesystem>
#include <future>
#include <memory>

#include "base/version.h"
#include "capi/calling_context.h"
#include "capi/settings.h"
#include "metrics/reporter.h"
#include "repository/source.h"

namespace portico::capi {
namespace {

auto stopped() -> Refusal { return Refusal{{PORTICO_WRONG_STATE, "the server has been stopped; make a new one"}}; }

auto protocols_of(portico_protocol protocol) -> Result<transport::Protocols> {
  if (protocol == PORTICO_PROTOCOL_ALL) return transport::Protocols::http_and_grpc;
  if (protocol == PORTICO_PROTOCOL_HTTP) return transport::Protocols::http;
  if (protocol == PORTICO_PROTOCOL_GRPC) return transport::Protocols::grpc;
  return invalid("{} is no portico_protocol", std::to_underlying(protocol));
}

/// Calls `ask(done)`, and waits for the loader's answer. It holds no pass, so that stopping can cut it short.
auto await_loader(const portico_server& server, const auto& ask) -> Outcome<> {
  PORTICO_TRY(check_may_wait());
  PORTICO_TRY(server.check_running());
  std::promise<Result<void>> promise;
  auto answer = promise.get_future();
  ask([promise = std::move(promise)](Result<void> result) mutable { promise.set_value(std::move(result)); });
  Result<void> result = answer.get();
  if (!result) PORTICO_TRY(server.check_running());
  return result;
}

}  // namespace
}  // namespace portico::capi

using namespace portico;
using namespace portico::capi;

auto portico_server::admit() -> Outcome<Gate::Pass> {
  if (Gate::Pass pass = gate_.enter()) return pass;
  return stopped();
}

auto portico_server::check_running() const -> Outcome<> {
  if (is_running()) return {};
  return stopped();
}

auto portico_server::listen(const transport::Address& address) -> Outcome<std::uint16_t> {
  const std::scoped_lock lock{lifecycle_};
  PORTICO_TRY(check_running());
  PORTICO_ASSIGN(const transport::Address bound, server_.listen(address));
  return bound.port;
}

void portico_server::stop(TimePoint deadline) {
  const InsideHostCall inside;
  gate_.close();
  std::unique_lock lock{lifecycle_};
  server_.drain(deadline);  // Calls made in this process finish meanwhile.
  lock.unlock();
  gate_.await_empty(deadline);
  giving_up_.request_stop();
  gate_.await_empty();
  lock.lock();
  server_.stop(deadline);
}

auto portico_version() -> const char* {
  return program_version().data();  // NOLINT(bugprone-suspicious-stringview-data-usage): it is a literal.
}

auto portico_server_new(const portico_settings* settings, portico_server** server) -> portico_error* {
  return guarded([&] -> Outcome<> {
    PORTICO_REQUIRE_PLACE(server);
    PORTICO_TRY(check_may_wait());
    auto made = std::make_unique<portico_server>(settings ? settings->assemble() : portico_settings{}.assemble());
    PORTICO_TRY(made->core().load_models());
    *server = made.release();
    return {};
  });
}

auto portico_server_add_source(portico_server* server, const char* source) -> portico_error* {
  return guarded([&] -> Outcome<> {
    PORTICO_REQUIRE(server);
    PORTICO_REQUIRE(source);
    const Source opened = open_source(source, std::filesystem::current_path());  // The host may change folders later.
    return await_loader(*server, [&](auto done) { server->core().add_source(opened, std::move(done)); });
  });
}

auto portico_server_listen(portico_server* server, const char* host, uint16_t port, uint16_t* bound_port)
    -> portico_error* {
  return portico_server_listen_for(server, PORTICO_PROTOCOL_ALL, host, port, bound_port);
}

auto portico_server_listen_for(portico_server* server, portico_protocol protocol, const char* host, uint16_t port,
                               uint16_t* bound_port) -> portico_error* {
  return guarded([&] -> Outcome<> {
    PORTICO_REQUIRE(server);
    PORTICO_REQUIRE(host);
    PORTICO_ASSIGN(const transport::Protocols protocols, protocols_of(protocol));
    PORTICO_TRY(check_may_wait());
    PORTICO_ASSIGN(const std::uint16_t bound, server->listen({host, port, protocols}));
    if (bound_port) *bound_port = bound;
    return {};
  });
}

auto portico_server_load(portico_server* server, const char* model) -> portico_error* {
  return guarded([&] -> Outcome<> {
    PORTICO_REQUIRE(server);
    PORTICO_REQUIRE(model);
    return await_loader(*server, [&](auto done) { server->core().control().load(model, std::move(done)); });
  });
}

auto portico_server_unload(portico_server* server, const char* model) -> portico_error* {
  return guarded([&] -> Outcome<> {
    PORTICO_REQUIRE(server);
    PORTICO_REQUIRE(model);
    return await_loader(*server, [&](auto done) { server->core().control().unload(model, std::move(done)); });
  });
}

auto portico_server_reload(portico_server* server) -> portico_error* {
  return guarded([&] -> Outcome<> {
    PORTICO_REQUIRE(server);
    return await_loader(*server, [&](auto done) { server->core().control().reload(std::move(done)); });
  });
}

auto portico_server_is_ready(const portico_server* server) -> bool {
  return server != nullptr && server->is_running() && server->catalog().is_ready();
}

auto portico_server_metrics(const portico_server* server, char** text) -> portico_error* {
  return guarded([&] -> Outcome<> {
    PORTICO_REQUIRE_PLACE(text);
    PORTICO_REQUIRE(server);
    const std::string metrics = server->reporter().describe_models(Grant::full);
    *text = new char[metrics.size() + 1]{};
    std::ranges::copy(metrics, *text);
    return {};
  });
}

void portico_text_free(char* text) { delete[] text; }  // NOLINT(readability-non-const-parameter): it is given up.

auto portico_server_stop(portico_server* server, double seconds) -> portico_error* {
  return guarded([&] -> Outcome<> {
    PORTICO_REQUIRE(server);
    PORTICO_TRY(check_seconds(seconds));
    PORTICO_TRY(check_may_wait());
    server->stop(deadline_in(std::chrono::duration<double>{seconds}));
    return {};
  });
}

auto portico_server_free(portico_server* server) -> portico_error* {
  return guarded([&] -> Outcome<> {
    if (server) PORTICO_TRY(check_may_wait());
    delete server;
    return {};
  });
}
