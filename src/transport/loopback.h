#pragma once

#include "transport/address.h"

namespace portico::transport {

/// Whether only this machine can reach an address that has been bound, and so has a numeric host.
inline auto is_local(const Address& bound) -> bool {
  return !bound.socket_path.empty() || bound.host == "::1" || bound.host.starts_with("127.") ||
         bound.host.starts_with("::ffff:127.");
}

}  // namespace portico::transport
