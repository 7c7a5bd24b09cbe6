#pragma once

#include <expected>
#include <format>
#include <string>
#include <string_view>
#include <utility>

namespace portico {

/// What the caller can do about a failure. Each protocol maps these to its own codes once.
enum class Errc {
  invalid_argument,   ///< Mend the request or the file.
  not_found,          ///< Name something that exists.
  unauthenticated,    ///< Send a valid API key.
  permission_denied,  ///< Ask the operator.
  too_large,          ///< Send less, or raise the limit.
  unsupported,        ///< Valid, but not offered here.
  unavailable,        ///< Try again later.
  deadline_exceeded,  ///< Allow more time.
  cancelled,          ///< Nothing: the caller has left.
  internal,           ///< Report it.
};

/// The message names the culprit, what was expected, what came and, where there is one, the remedy.
struct Error {
  Errc code;
  std::string message;

  /// The same error, told as "context: message".
  auto within(std::string_view context) const -> Error;

  auto operator==(const Error&) const -> bool = default;
};

template <class T>
using Result = std::expected<T, Error>;
using Failure = std::unexpected<Error>;

namespace detail {
// Out of line, so that the formatting machinery is compiled once.
auto format_message(std::string_view format, std::format_args arguments) -> std::string;
}  // namespace detail

template <class... Args>
[[gnu::cold]] auto fail(Errc code, std::format_string<const Args&...> format, const Args&... arguments) -> Failure {
  return Failure{Error{code, detail::format_message(format.get(), std::make_format_args(arguments...))}};
}

/// The commonest failure: `Errc::invalid_argument`.
template <class... Args>
[[gnu::cold]] auto invalid(std::format_string<const Args&...> format, const Args&... arguments) -> Failure {
  return fail<Args...>(Errc::invalid_argument, format, arguments...);
}

}  // namespace portico

/// Returns the error of a `Result` from the enclosing function.
#define PORTICO_TRY(expression)                                           \
  do {                                                                    \
    if (auto portico_result = (expression); !portico_result) [[unlikely]] \
      return std::unexpected{std::move(portico_result).error()};          \
  } while (false)

/// `PORTICO_ASSIGN(auto x, f())` takes the value of a `Result`, or returns its error from the enclosing function.
#define PORTICO_ASSIGN(target, expression) \
  PORTICO_ASSIGN_VIA(PORTICO_JOIN(portico_result_, __LINE__), target, expression)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define PORTICO_ASSIGN_VIA(result, target, expression) \
  auto result = (expression);                          \
  if (!result) [[unlikely]]                            \
    return std::unexpected{std::move(result).error()}; \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)
#define PORTICO_JOIN(a, b) PORTICO_JOIN_EXPANDED(a, b)
#define PORTICO_JOIN_EXPANDED(a, b) a##b
