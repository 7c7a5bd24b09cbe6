#include "cli/peers/ssl_flags.h"

#include <format>
#include <utility>

#include "base/text.h"
#include "cli/peers/gaps.h"
#include "cli/shared_flags.h"
#include "repository/tfserving/ssl_config.h"

namespace portico::cli {
namespace {

auto credentials_in_config(const std::string& file) -> Result<transport::Credentials> {
  PORTICO_ASSIGN(tfserving::SslConfig config, tfserving::read_ssl_config(file));
  const auto pem = [&](std::string_view field, std::string& text) {
    return transport::Pem{std::format("{} in {}", field, quote(file)), std::move(text)};
  };
  transport::Credentials credentials{pem("server_cert", config.server_cert), pem("server_key", config.server_key)};
  if (config.custom_ca) credentials.client_authorities = pem("custom_ca", *config.custom_ca);
  return credentials;
}

}  // namespace

void TritonSsl::add_to(CLI::App& app, const std::string& switch_value) {
  const auto add = [&](const std::string& name, auto& value, const std::string& type, const std::string& help) {
    app.add_option(name, value, help)->type_name(type)->group(peer_flags)->take_last();
  };
  add("--grpc-use-ssl", is_on_, switch_value, "Speak only TLS on the gRPC port [false]");
  add("--grpc-use-ssl-mutual", is_mutual_, switch_value, "Also verify its clients; either value turns TLS on [false]");
  add(certificate_.flag, certificate_.path, "FILE", "Its certificate and chain, as PEM");
  add(key_.flag, key_.path, "FILE", "Its private key");
  add(authorities_.flag, authorities_.path, "FILE", "The authorities that sign clients' certificates");
}

void TritonSsl::apply(ServeCommand& command) const {
  const bool is_on = is_on_ || is_mutual_.has_value();
  const bool is_mutual = is_mutual_.value_or(false);
  if (is_on) {
    command.grpc_credentials =
        credentials_in(certificate_, key_, is_mutual ? std::optional{authorities_} : std::nullopt);
  }
  for (const PemFile* file : {&certificate_, &key_}) {
    if (file->path && !is_on) command.notes.push_back(no_effect_note(file->flag, "it needs --grpc-use-ssl"));
  }
  if (authorities_.path && !is_mutual) {
    command.notes.push_back(no_effect_note(authorities_.flag, "it needs --grpc-use-ssl-mutual"));
  }
}

void add_ssl_config_flag(CLI::App& app, ServeCommand& command) {
  const auto set = [&command](const std::string& file) {
    if (!file.empty()) command.grpc_credentials = [file] { return credentials_in_config(file); };
  };
  app.add_option_function<std::string>("--ssl_config_file", set, "The key and certificates for TLS on the gRPC port")
      ->type_name("FILE");
}

}  // namespace portico::cli
