#pragma once

#include <exception>

#include "base/result.h"

namespace portico::ort {

auto load_failure(const std::exception& error) -> Failure;

/// `Errc::invalid_argument` if an operator refused what the inputs led to.
auto run_failure(const std::exception& error) -> Failure;

}  // namespace portico::ort
