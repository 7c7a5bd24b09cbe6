#pragma once

// What this thread is in the middle of.

#include <string_view>
#include <utility>

#include "capi/error.h"

namespace portico::capi {

/// Marks this thread, for as long as it lives, as being inside whatever `Tag` names.
template <class Tag>
class Inside {
 public:
  Inside() : was_inside_{std::exchange(is_inside, true)} {}
  Inside(const Inside&) = delete;
  auto operator=(const Inside&) -> Inside& = delete;
  ~Inside() { is_inside = was_inside_; }

  static auto now() -> bool { return is_inside; }

 private:
  static inline thread_local bool is_inside = false;

  bool was_inside_;
};

/// The host's code, on a thread that the server needs back.
using InsideCallback = Inside<struct CallbackTag>;

/// Our code, called by the host, which may hold locks that its callbacks take.
using InsideHostCall = Inside<struct HostCallTag>;

/// Fails inside a callback. `remedy` says what to do instead.
auto check_may_wait(std::string_view remedy = "call it from a thread of your own") -> Outcome<>;

}  // namespace portico::capi
