#pragma once

#include <source_location>

namespace portico {

[[noreturn]] void abort_on_bug(const char* broken_rule, std::source_location where = std::source_location::current());

}  // namespace portico

/// Asserts one of our own invariants, in every build. Bad input is a `Result`, never a check.
#define PORTICO_CHECK(condition) ((condition) ? void() : ::portico::abort_on_bug(#condition))
