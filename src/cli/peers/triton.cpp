#include "cli/peers/peers.h"

namespace portico::cli {

auto parse_triton(std::string_view /*program*/, std::span<const std::string> /*arguments*/) -> ParsedServe {
  return std::unexpected{2};
}

}  // namespace portico::cli
