// Log and trace settings can be read. An update succeeds only if it changes nothing.

#include <array>
#include <string_view>
#include <utility>

#include "base/text.h"
#include "protocols/kserve/calls/calls.h"

namespace portico::kserve {
namespace {

/// An empty value asks for the default.
auto check_unchanged(const auto& wanted, const auto& current, std::string_view kind, std::string_view remedy)
    -> Result<void> {
  for (const auto& [name, value] : wanted) {
    const auto found = current.find(name);
    if (found == current.end()) return invalid("there is no {} setting {}", kind, quote(name));
    if (value.ByteSizeLong() == 0 || value.SerializeAsString() == found->second.SerializeAsString()) continue;
    return fail(Errc::unsupported, "the {} setting {} cannot be changed; {}", kind, quote(name), remedy);
  }
  return {};
}

}  // namespace

auto log_settings(const Context&, const wire::LogSettingsRequest& request) -> Result<wire::LogSettingsResponse> {
  wire::LogSettingsResponse reply;
  auto& settings = *reply.mutable_settings();
  for (const char* level : {"log_info", "log_warning", "log_error"}) settings[level].set_bool_param(true);
  settings["log_verbose_level"].set_uint32_param(0);
  settings["log_format"].set_string_param("default");
  settings["log_file"].set_string_param("");
  PORTICO_TRY(check_unchanged(request.settings(), settings, "log", "logging is set by flags as the server starts"));
  return reply;
}

auto trace_settings(const Context& context, const wire::TraceSettingRequest& request)
    -> Result<wire::TraceSettingResponse> {
  if (!request.model_name().empty()) PORTICO_TRY(context.catalog.find(request.model_name(), {}));
  using Setting = std::pair<const char*, const char*>;
  constexpr std::array off{Setting{"trace_level", "OFF"}, Setting{"trace_rate", "1000"},
                           Setting{"trace_count", "-1"},  Setting{"log_frequency", "0"},
                           Setting{"trace_file", ""},     Setting{"trace_mode", "triton"}};
  wire::TraceSettingResponse reply;
  for (const auto& [name, value] : off) (*reply.mutable_settings())[name].add_value(value);
  PORTICO_TRY(check_unchanged(request.settings(), reply.settings(), "trace",
                              "requests are not traced, but the statistics call gives their times"));
  return reply;
}

}  // namespace portico::kserve
