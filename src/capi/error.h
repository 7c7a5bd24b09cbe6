#pragma once

// The boundary: failures and exceptions on this side become a `portico_error*` on the other.

#include <cstddef>
#include <exception>
#include <expected>
#include <string>
#include <string_view>
#include <utility>

#include "base/result.h"
#include "portico/portico.h"

struct portico_error {
  portico_error(portico::Error error);  // Implicit, so that a failed `Result` can be returned as an `Outcome`.
  portico_error(portico_code kind, std::string text) : code{kind}, message{std::move(text)} {}

  portico_code code;
  std::string message;
  std::string output;
  std::size_t needed_size = 0;
};

namespace portico::capi {

/// A `Result` that may also fail in the ways that only callers in this process can meet.
template <class T = void>
using Outcome = std::expected<T, portico_error>;
using Refusal = std::unexpected<portico_error>;

auto null_argument(std::string_view name) -> Failure;

/// `what` is plural.
auto check_position(std::size_t position, std::size_t count, std::string_view what) -> Result<void>;
auto check_seconds(double seconds) -> Result<void>;

auto error_of(const std::exception& exception) noexcept -> portico_error*;

/// Runs the body of a public function, which returns an `Outcome<>`.
template <class Body>
auto guarded(Body body) noexcept -> portico_error* try {
  Outcome<> outcome = body();
  return outcome ? nullptr : new portico_error{std::move(outcome).error()};
} catch (const std::exception& exception) {
  return error_of(exception);
}

}  // namespace portico::capi

/// Returns an error from the enclosing function if an argument is null.
#define PORTICO_REQUIRE(argument)                       \
  do {                                                  \
    if ((argument) == nullptr) [[unlikely]]             \
      return ::portico::capi::null_argument(#argument); \
  } while (false)

/// The same for the place of a pointer to be given back, which it clears. It comes before any other check.
#define PORTICO_REQUIRE_PLACE(argument) \
  do {                                  \
    PORTICO_REQUIRE(argument);          \
    *(argument) = nullptr;              \
  } while (false)
