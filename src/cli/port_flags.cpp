#include "cli/port_flags.h"

#include <format>
#include <memory>
#include <utility>

#include "base/text.h"
#include "cli/shared_flags.h"
#include "repository/text_file.h"
#include "transport/tls_context.h"

namespace portico::cli {
namespace {

auto read_pem(const PemFile& file) -> Result<transport::Pem> {
  if (!file.path) return invalid("TLS needs {} too", file.flag);
  auto text = read_text_file(*file.path, 16UZ << 20);
  if (!text) return Failure{text.error().within(std::format("{} takes a PEM file", file.flag))};
  return transport::Pem{std::format("{} {}", file.flag, quote(file.path->native())), *std::move(text)};
}

void add_tls_flags(CLI::App& app, transport::CredentialSource& credentials) {
  struct Files {
    PemFile certificate{"--tls-cert"};
    PemFile key{"--tls-key"};
    PemFile authorities{"--tls-client-ca"};
  };
  const auto files = std::make_shared<Files>();
  const auto add = [&](PemFile& file, const std::string& help) {
    const auto set = [files, &file, &credentials](const std::string& path) {
      file.path = path;
      const auto& [certificate, key, authorities] = *files;
      credentials = credentials_in(certificate, key, authorities.path ? std::optional{authorities} : std::nullopt);
    };
    app.add_option_function<std::string>(file.flag, set, help)->type_name("FILE")->group("TLS");
  };
  add(files->certificate, "The certificate and its chain, as PEM. Every TCP port then speaks only TLS");
  add(files->key, "Its private key, as PEM. The files are read again when they change");
  add(files->authorities, "Admit only clients whose certificate one of these authorities signed");
}

}  // namespace

void add_port_flags(CLI::App& app, ServeCommand& command) {
  add_tls_flags(app, command.credentials);
  app.add_option("--health-port", command.health_port, "A port with no TLS, for nothing but liveness and readiness")
      ->type_name("PORT")
      ->check(CLI::Range{0, 65535}.description(""))
      ->group("TLS");

  transport::Limits& limits = command.server.limits;
  app.add_option("--max-connections", limits.max_connections, "Open connections, on all ports together [16384]")
      ->type_name("N")
      ->check(above_zero())
      ->group("Limits");
  app.add_option("--max-streams", limits.max_streams, "Open calls on one HTTP/2 connection [256]")
      ->type_name("N")
      ->check(CLI::Range{1, 1'000'000}.description(""))
      ->group("Limits");

  add_duration_flag(app, "--drain-delay", command.drain_delay,
                    "How long to go on serving, unready, once told to stop [0]")
      ->group("Stopping");
  add_duration_flag(app, "--drain-timeout", command.longest_drain,
                    "How long accepted requests may take after that [30s]")
      ->group("Stopping");
}

void add_client_flags(CLI::App& app, client::Options& options) {
  const auto add = [&](const std::string& name, auto& value, const std::string& type, const std::string& help) {
    app.add_option(name, value, help)->type_name(type)->group("For a URL");
  };
  add("--api-key", options.api_key, "KEY", "Prefer the variable PORTICO_API_KEY, which other users cannot see");
  add("--tls-ca", options.tls.authorities, "FILE", "The authorities to trust in place of the system's, as PEM");
  add("--tls-client-cert", options.tls.certificate, "FILE", "This client's certificate, for a server that asks");
  add("--tls-client-key", options.tls.key, "FILE", "Its private key, if that is in another file");
}

auto credentials_in(PemFile certificate, PemFile key, std::optional<PemFile> client_authorities)
    -> transport::CredentialSource {
  return [certificate = std::move(certificate), key = std::move(key),
          authorities = std::move(client_authorities)] -> Result<transport::Credentials> {
    transport::Credentials credentials;
    PORTICO_ASSIGN(credentials.certificate, read_pem(certificate));
    PORTICO_ASSIGN(credentials.key, read_pem(key));
    if (authorities) {
      PORTICO_ASSIGN(credentials.client_authorities, read_pem(*authorities));
    }
    return credentials;
  };
}

auto secure_ports(ServeCommand& command) -> Result<void> {
  const transport::CredentialSource& for_all = command.credentials;
  const transport::CredentialSource& for_grpc = command.grpc_credentials;
  if (!for_all && !for_grpc) return {};
  if (for_all && for_grpc)
    return invalid("the --tls flags cover gRPC too; give either those or the flags for gRPC's SSL");

  PORTICO_ASSIGN(const auto tls, transport::TlsContext::open(for_all ? for_all : for_grpc));
  for (transport::Address& address : command.listeners) {
    if (for_all ? address.socket_path.empty() : address.protocols != transport::Protocols::http) address.tls = tls;
  }
  if (for_all && command.metrics_port) command.metrics_port->address.tls = tls;
  return {};
}

}  // namespace portico::cli
