#pragma once

#include <cstdint>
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

// Each returns the program's exit status.
auto run(const ServeCommand& command) -> int;
auto run(const InspectCommand& command) -> int;

}  // namespace portico::cli
