#include "base/log.h"

#include <array>
#include <mutex>
#include <string>
#include <utility>

#include "capi/calling_context.h"
#include "portico/portico.h"

namespace portico::capi {
namespace {

struct HostLog {
  std::recursive_mutex mutex;  ///< The callback may replace itself, or call something that logs.
  portico_log_callback callback = nullptr;
  void* user = nullptr;
};

constinit HostLog host_log;

void write_to_host(log::Level level, std::string_view line) {
  constexpr std::array levels{PORTICO_LOG_INFO, PORTICO_LOG_WARNING, PORTICO_LOG_ERROR};
  const std::scoped_lock lock{host_log.mutex};
  if (!host_log.callback) return;
  const InsideCallback inside;
  host_log.callback(host_log.user, levels.at(std::to_underlying(level)), std::string{line}.c_str());
}

}  // namespace
}  // namespace portico::capi

using namespace portico::capi;

void portico_set_log_callback(portico_log_callback callback, void* user) {
  const std::scoped_lock lock{host_log.mutex};
  host_log.callback = callback;
  host_log.user = user;
  portico::log::set_writer(write_to_host);
}
