#pragma once

#include <filesystem>
#include <stop_token>
#include <string>

#include "base/result.h"

namespace portico {

struct PullJob {
  std::string address;
  std::filesystem::path folder;
  std::string python;          ///< As in `PullSettings`.
  bool shows_progress = true;  ///< On standard error.
};

/// Makes the folder a copy of the address, or brings it up to date, in a child process. However that ends, the folder
/// is whole or absent. Fails with `Errc::unsupported` if Python or a package is missing.
auto pull(const PullJob& job, const std::stop_token& give_up = {}) -> Result<void>;

}  // namespace portico
