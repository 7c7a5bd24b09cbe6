#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/log.h"
#include "client/options.h"
#include "server/settings.h"
#include "transport/address.h"
#include "transport/credentials.h"

namespace portico::cli {

enum class LogFormat { text, text_in_utc, json };

struct LogSettings {
  LogFormat format = LogFormat::text;
  bool has_access_log = false;
  log::Level least = log::Level::info;
  std::optional<std::filesystem::path> file;  ///< Written as well as standard error.
};

/// A port that answers nothing but scrapes.
struct MetricsPort {
  transport::Address address;
  bool was_asked_for = false;  ///< Otherwise the server starts even if it cannot be opened.
};

struct ServeCommand {
  ServerSettings server;
  std::vector<transport::Address> listeners;
  std::optional<MetricsPort> metrics_port;
  bool exit_unless_ready = true;                      ///< Once the models asked for at start have been tried.
  transport::CredentialSource credentials;            ///< If set, every TCP port speaks TLS.
  transport::CredentialSource grpc_credentials;       ///< If set, every listener that answers gRPC does.
  Duration drain_delay{};                             ///< From the signal to stop until the listeners close.
  Duration longest_drain = std::chrono::seconds{30};  ///< From then on.
  std::optional<std::uint16_t> health_port;
  LogSettings log;
  std::vector<std::string> notes;  ///< Logged at start, one line each: flags that have no effect.
};

struct InspectCommand {
  ServerSettings server;
  bool json = false;
  std::vector<std::string> notes;  ///< Flags that have no effect.
};

struct InferCommand {
  std::string source;               ///< `[NAME=]PATH`, or a URL.
  std::vector<std::string> inputs;  ///< Each is `[NAME=]VALUE`.
  ServerSettings server;            ///< For a source that is not a URL.
  client::Options client;           ///< For one that is.
  std::optional<std::string> model;
  std::optional<std::string> output;
  std::optional<std::size_t> top;  ///< Zero asks for the values even of a classifier.
  bool json = false;
};

// Each returns the program's exit status.
auto run(const ServeCommand& command) -> int;
auto run(const InspectCommand& command) -> int;
auto run(const InferCommand& command) -> int;

}  // namespace portico::cli
