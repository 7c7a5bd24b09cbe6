#include "repository/tfserving/ssl_config.h"

#include "repository/text_proto.h"
#include "repository/tfserving/config_files.h"
#include "schemas/tensorflow_serving.pb.h"

namespace portico::tfserving {

auto read_ssl_config(const std::filesystem::path& file) -> Result<SslConfig> {
  tensorflow::serving::SSLConfig given;
  PORTICO_ASSIGN(const std::string text, read_config_text(file));
  PORTICO_TRY(parse_text_proto(file, text, R"(server_cert: "-----BEGIN CERTIFICATE-----\n...")", given));
  return SslConfig{given.server_cert(), given.server_key(),
                   given.client_verify() ? std::optional{given.custom_ca()} : std::nullopt};
}

}  // namespace portico::tfserving
