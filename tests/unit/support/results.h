#pragma once

#include <stdexcept>
#include <string>
#include <utility>

#include <gmock/gmock.h>

#include "base/result.h"

namespace portico::testing {

/// The value of a result that the test needs to go on.
template <class T>
auto must(Result<T> result) -> T {
  if (!result) throw std::runtime_error{result.error().message};
  if constexpr (!std::is_void_v<T>) return *std::move(result);
}

/// The error's message, or "no error".
template <class T>
auto message_of(const Result<T>& result) -> std::string {
  return result ? "no error" : result.error().message;
}

}  // namespace portico::testing
