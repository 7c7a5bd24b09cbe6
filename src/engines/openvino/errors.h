#pragma once

#include <exception>
#include <string>

#include "base/result.h"

namespace portico::vino {

/// The message, without the source locations that OpenVINO stacks upon it.
auto reason_of(const std::exception& error) -> std::string;

/// `Errc::invalid_argument` if an operator refused what the inputs led to.
auto run_failure(const std::exception& error) -> Failure;

}  // namespace portico::vino
