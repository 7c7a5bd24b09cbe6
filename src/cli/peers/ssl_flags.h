#pragma once

// The peers' own flags for TLS, which cover gRPC alone.

#include <optional>
#include <string>

#include <CLI/CLI.hpp>

#include "cli/commands.h"
#include "cli/port_flags.h"

namespace portico::cli {

class TritonSsl {
 public:
  /// The parse then writes into this object. `switch_value` names the argument of a switch.
  void add_to(CLI::App& app, const std::string& switch_value);

  void apply(ServeCommand& command) const;

 private:
  bool is_on_ = false;
  std::optional<bool> is_mutual_;
  PemFile certificate_{"--grpc-server-cert"};
  PemFile key_{"--grpc-server-key"};
  PemFile authorities_{"--grpc-root-cert"};
};

/// TensorFlow Serving's --ssl_config_file.
void add_ssl_config_flag(CLI::App& app, ServeCommand& command);

}  // namespace portico::cli
