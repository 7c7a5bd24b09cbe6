#include "capi/ovms/server.h"

#include <cstdlib>
#include <filesystem>
#include <map>
#include <ranges>
#include <sstream>
#include <tuple>
#include <utility>

#include "capi/ovms/log.h"
#include "capi/ovms/status.h"

namespace portico::ovms_api {
namespace {

constexpr double longest_drain_seconds = 30;

using Addresses = std::map<std::pair<std::string, std::uint16_t>, portico_protocol>;

auto the_server() -> OVMS_Server* {
  static auto* const server = new OVMS_Server;  // Never destroyed: the host's static objects may still call it.
  return server;
}

/// An address that both protocols share is opened once.
auto addresses_of(const OVMS_ServerSettings& settings) -> Addresses {
  Addresses addresses;
  for (const auto protocol : {PORTICO_PROTOCOL_GRPC, PORTICO_PROTOCOL_HTTP}) {
    const auto& [hosts, port] = protocol == PORTICO_PROTOCOL_GRPC ? settings.grpc : settings.rest;
    if (port == 0) continue;
    if (!std::in_range<std::uint16_t>(port)) refuse(PORTICO_INVALID_ARGUMENT, "port {} is past the last, 65535", port);
    for (const auto part : std::views::split(hosts + ' ', ',')) {
      std::string host;
      std::istringstream{std::string{std::from_range, part}} >> host;  // Without the spaces around it.
      if (host.empty())
        refuse(PORTICO_INVALID_ARGUMENT, "the list of bind addresses {} has an empty one", quote(hosts));
      portico_protocol& answered = addresses.try_emplace({host, port}, protocol).first->second;
      if (answered != protocol) answered = PORTICO_PROTOCOL_ALL;
    }
  }
  return addresses;
}

auto make_server(const OVMS_ServerSettings& settings) -> OVMS_Server::Running {
  Owned<portico_settings, portico_settings_free> native;
  check(portico_settings_new(std::out_ptr(native)));
  check(portico_settings_set_number(native.get(), "poll-interval", settings.poll_seconds));
  check(portico_settings_set_number(native.get(), "allow-reload", 1));
  check(portico_settings_set_text(native.get(), "compile-cache", settings.cache_dir.c_str()));
  // These programs count on a call waiting for its turn, and never on being refused.
  check(portico_settings_set_number(native.get(), "max-queue", 1e9));
  portico_server* server = nullptr;
  check(portico_server_new(native.get(), &server));
  return {server, [](portico_server* done) { portico_error_free(portico_server_free(done)); }};
}

/// A model that fails has been logged, and the rest serve. Only a file that gives no model at all is refused.
void load_config(portico_server* server, const std::string& path) {
  Owned<portico_error, portico_error_free> error{portico_server_add_source(server, path.c_str())};
  Owned<portico_index, portico_index_free> index;
  check(portico_server_index(server, std::out_ptr(index)));
  if (portico_index_count(index.get()) == 0) check(error.release());
}

}  // namespace
}  // namespace portico::ovms_api

using namespace portico::ovms_api;

void OVMS_Server_::start(const OVMS_ServerSettings& settings, const OVMS_ModelsSettings& models) {
  const std::scoped_lock one_at_a_time{starting_};
  if (is_running()) refuse(PORTICO_WRONG_STATE, "the server has started already; first call OVMS_ServerDelete");
  if (models.config_path.empty()) {
    refuse(PORTICO_INVALID_ARGUMENT, "there is no configuration file; call OVMS_ModelsSettingsSetConfigPath");
  }
  if (std::filesystem::path{models.config_path}.extension() != ".json") {  // It would be taken for a model.
    refuse(PORTICO_INVALID_ARGUMENT, "the name of the configuration file {} must end in .json; rename it or link to it",
           quote(models.config_path));
  }
  const Addresses addresses = addresses_of(settings);
  start_log(settings.log_level, settings.log_path);
  for (const auto setter : settings.without_effect) log(OVMS_LOG_WARNING, std::format("{} has no effect", setter));

  Running server = make_server(settings);
  for (const auto& [address, protocol] : addresses) {
    check(portico_server_listen_for(server.get(), protocol, address.first.c_str(), address.second, nullptr));
  }
  load_config(server.get(), models.config_path);
  // After loading, so that it runs before the engines' static objects are destroyed.
  std::ignore = std::atexit([] { OVMS_ServerDelete(the_server()); });
  const std::scoped_lock lock{mutex_};
  running_ = std::move(server);
}

/// Others who hold it meanwhile are refused as it stops, and the last of them frees it.
void OVMS_Server_::stop() {
  std::unique_lock after_any_start{starting_};
  const Running server = current();
  after_any_start.unlock();
  if (!server) return;
  check(portico_server_stop(server.get(), longest_drain_seconds));
  const std::scoped_lock lock{mutex_};
  if (running_ == server) running_.reset();
}

auto OVMS_Server_::current() const -> Running {
  const std::scoped_lock lock{mutex_};
  return running_;
}

auto OVMS_Server_::running() const -> Running {
  if (Running server = current()) return server;
  refuse(PORTICO_WRONG_STATE, "the server is not running; call OVMS_ServerStartFromConfigurationFile");
}

auto OVMS_ServerNew(OVMS_Server** server) -> OVMS_Status* {
  return guarded([&] { *OVMS_REQUIRED(server) = the_server(); });
}

auto OVMS_ServerStartFromConfigurationFile(OVMS_Server* server, OVMS_ServerSettings* server_settings,
                                           OVMS_ModelsSettings* models_settings) -> OVMS_Status* {
  return guarded(
      [&] { OVMS_REQUIRED(server)->start(*OVMS_REQUIRED(server_settings), *OVMS_REQUIRED(models_settings)); });
}

auto OVMS_ServerLive(OVMS_Server* server, bool* live) -> OVMS_Status* {
  return guarded([&] { *OVMS_REQUIRED(live) = OVMS_REQUIRED(server)->is_running(); });
}

auto OVMS_ServerReady(OVMS_Server* server, bool* ready) -> OVMS_Status* {
  return guarded([&] { *OVMS_REQUIRED(ready) = OVMS_REQUIRED(server)->is_running(); });
}

auto OVMS_ServerSetGlobalVADisplay(OVMS_Server* server, void* display) -> OVMS_Status* {
  return guarded([&] {
    OVMS_REQUIRED(server);
    if (display) refuse(PORTICO_UNSUPPORTED, "VA surfaces are not offered; pass frames in CPU buffers");
  });
}

void OVMS_ServerDelete(OVMS_Server* server) try {
  if (server) server->stop();
} catch (const std::exception& error) {
  log(OVMS_LOG_ERROR, std::format("OVMS_ServerDelete did nothing: {}", error.what()));
}
