#pragma once

#include <set>
#include <string>

namespace portico::metrics {

/// Whose names are served beside Portico's own.
enum class Peer { none, ovms, triton };

struct Settings {
  bool is_on = true;
  std::string path = "/metrics";
  Peer peer = Peer::none;
  std::set<std::string> peer_families;  ///< The names of those that are served.
};

}  // namespace portico::metrics
