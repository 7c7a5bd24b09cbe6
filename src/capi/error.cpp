#include "capi/error.h"

#include <new>

#include "base/text.h"

namespace portico::capi {
namespace {

auto code_of(Errc code) -> portico_code {
  // clang-format off
  switch (code) {
    case Errc::invalid_argument:  return PORTICO_INVALID_ARGUMENT;
    case Errc::not_found:         return PORTICO_NOT_FOUND;
    case Errc::unauthenticated:
    case Errc::permission_denied: return PORTICO_PERMISSION_DENIED;
    case Errc::too_large:         return PORTICO_TOO_LARGE;
    case Errc::unsupported:       return PORTICO_UNSUPPORTED;
    case Errc::unavailable:       return PORTICO_UNAVAILABLE;
    case Errc::deadline_exceeded: return PORTICO_DEADLINE_EXCEEDED;
    case Errc::cancelled:         return PORTICO_CANCELLED;
    case Errc::internal:          return PORTICO_INTERNAL;
  }
  // clang-format on
  std::unreachable();
}

/// Shared, since there may be no memory for another. Its message is short enough to need none either.
auto out_of_memory() -> portico_error* {
  static portico_error error{PORTICO_OUT_OF_MEMORY, "out of memory"};
  return &error;
}

}  // namespace

auto null_argument(std::string_view name) -> Failure { return invalid("the argument {} is null", quote(name)); }

auto check_position(std::size_t position, std::size_t count, std::string_view what) -> Result<void> {
  if (position < count) return {};
  return invalid("position {} is out of range: {} count from 0, and there are {}", position, what, count);
}

auto check_seconds(double seconds) -> Result<void> {
  if (seconds >= 0) return {};
  return invalid("the time is {} seconds, expected 0 or more, or INFINITY for no limit", seconds);
}

auto error_of(const std::exception& exception) noexcept -> portico_error* try {
  if (dynamic_cast<const std::bad_alloc*>(&exception)) return out_of_memory();
  return new portico_error{PORTICO_INTERNAL, as_utf8(exception.what())};
} catch (const std::bad_alloc&) {
  return out_of_memory();
}

}  // namespace portico::capi

portico_error::portico_error(portico::Error error)
    : portico_error{portico::capi::code_of(error.code), std::move(error.message)} {}

auto portico_error_code(const portico_error* error) -> portico_code { return error ? error->code : PORTICO_OK; }
auto portico_error_message(const portico_error* error) -> const char* { return error ? error->message.c_str() : ""; }
auto portico_error_output(const portico_error* error) -> const char* { return error ? error->output.c_str() : ""; }
auto portico_error_needed_size(const portico_error* error) -> size_t { return error ? error->needed_size : 0; }

void portico_error_free(portico_error* error) {
  if (error != portico::capi::out_of_memory()) delete error;
}
