#include "base/check.h"

#include <cstdio>
#include <cstdlib>
#include <print>

namespace portico {

void abort_on_bug(const char* broken_rule, std::source_location where) {
  std::println(stderr, "{}:{}: a bug in Portico: expected {}", where.file_name(), where.line(), broken_rule);
  std::abort();
}

}  // namespace portico
