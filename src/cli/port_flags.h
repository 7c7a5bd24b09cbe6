#pragma once

// How every command that serves guards its ports and closes them, and how a client gets in.

#include <filesystem>
#include <optional>
#include <string>

#include "cli/commands.h"

namespace CLI {
class App;
}

namespace portico::cli {

/// --tls-*, --drain-*, --health-port, --max-connections and --max-streams.
void add_port_flags(CLI::App& app, ServeCommand& command);

/// For a command that calls a server: --api-key, --tls-ca and --tls-client-*.
void add_client_flags(CLI::App& app, client::Options& options);

struct PemFile {
  std::string flag;
  std::optional<std::filesystem::path> path;
};

/// Reading fails if the certificate or the key has no path, or `client_authorities` is given with none.
auto credentials_in(PemFile certificate, PemFile key, std::optional<PemFile> client_authorities)
    -> transport::CredentialSource;

/// Gives each of the command's ports the TLS that its flags ask for.
auto secure_ports(ServeCommand& command) -> Result<void>;

}  // namespace portico::cli
