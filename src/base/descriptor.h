#pragma once

#include <cerrno>
#include <string_view>
#include <system_error>
#include <utility>

#include <unistd.h>

#include "base/result.h"

namespace portico {

/// What `errno` says of an attempt to do `what`.
inline auto system_failure(std::string_view what) -> Failure {
  const std::error_code error{errno, std::generic_category()};
  return fail(Errc::unavailable, "cannot {}: {}", what, error.message());
}

/// An open file, or none.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_{number} {}
  Descriptor(Descriptor&& other) noexcept : number_{std::exchange(other.number_, -1)} {}
  auto operator=(Descriptor&& other) noexcept -> Descriptor& {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) ::close(number_);
  }

  /// Takes what a system call returned.
  static auto checked(int number, std::string_view what) -> Result<Descriptor> {
    if (number < 0) return system_failure(what);
    return Descriptor{number};
  }

  auto get() const -> int { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_ = -1;
};

}  // namespace portico
