#pragma once

#include <string>

#include "serving/catalog.h"
#include "transport/address.h"

namespace portico::cli {

/// How a client on this machine reaches the server.
struct WayIn {
  transport::Address address;
  std::string url;
  bool needs_key = false;
  bool needs_certificate = false;
};

/// A shell command that calls the first model with a request that was tried on it. If none could be, the command asks
/// for the model's metadata instead. It takes secrets from the variables that `portico infer` reads.
auto example_call(const ModelStatuses& models, const WayIn& way) -> std::string;

}  // namespace portico::cli
