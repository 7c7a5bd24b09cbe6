#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "server/settings.h"

namespace portico::cli {

struct ServeCommand {
  ServerSettings server;
  std::string host = "127.0.0.1";
  std::vector<std::uint16_t> ports{8000};
};

struct InspectCommand {
  ServerSettings server;
  bool json = false;
};

struct InferCommand {
  std::string source;               ///< `[NAME=]PATH`, or a URL.
  std::vector<std::string> inputs;  ///< Each is `[NAME=]VALUE`.
  ServerSettings server;            ///< For a source that is not a URL.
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
