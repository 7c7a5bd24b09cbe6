#include "capi/ovms/log.h"

#include <cerrno>
#include <chrono>
#include <cstdio>
#include <mutex>
#include <system_error>
#include <tuple>
#include <utility>

#include "capi/ovms/status.h"

namespace portico::ovms_api {
namespace {

// Nothing here has a destructor, since the server may log while the process exits.
std::mutex mutex;
OVMS_LogLevel least_level = OVMS_LOG_INFO;
std::FILE* file = nullptr;

void relay(void* /*user*/, portico_log_level level, const char* line) {
  if (level >= PORTICO_LOG_ERROR) {
    log(OVMS_LOG_ERROR, line);
  } else {
    log(level >= PORTICO_LOG_WARNING ? OVMS_LOG_WARNING : OVMS_LOG_INFO, line);
  }
}

auto name_of(OVMS_LogLevel level) -> std::string_view {
  if (level == OVMS_LOG_ERROR) return "error";
  return level == OVMS_LOG_WARNING ? "warning" : "info";
}

}  // namespace

void start_log(OVMS_LogLevel least, const std::string& path) {
  std::FILE* opened = path.empty() ? nullptr : std::fopen(path.c_str(), "ae");
  if (!path.empty() && !opened) {
    const std::string reason = std::generic_category().message(errno);
    refuse(PORTICO_INVALID_ARGUMENT, "cannot write the log to {}: {}; set another path", quote(path), reason);
  }
  portico_set_log_callback(relay, nullptr);
  const std::scoped_lock lock{mutex};
  least_level = least;
  if (std::FILE* old = std::exchange(file, opened)) std::ignore = std::fclose(old);
}

void log(OVMS_LogLevel level, std::string_view line) {
  const std::scoped_lock lock{mutex};
  if (level < least_level) return;
  const auto now = std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
  const std::string text = std::format("{:%FT%TZ} {}: {}\n", now, name_of(level), line);
  for (std::FILE* stream : {stderr, file}) {
    if (stream && std::fputs(text.c_str(), stream) != EOF) std::ignore = std::fflush(stream);
  }
}

}  // namespace portico::ovms_api
