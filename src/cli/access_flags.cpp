#include "cli/access_flags.h"

#include <ranges>
#include <vector>

#include <absl/strings/str_join.h>

#include "transport/cors.h"

namespace portico::cli {

void add_caller_flags(CLI::App& app, ServerSettings& settings) {
  // Set even if it is empty, so that an unset variable in a script fails the start and does not open the server.
  const auto set_file = [&settings](const std::string& path) { settings.api_keys_file = path; };
  app.add_option_function<std::string>("--api-keys-file", set_file,
                                       "Ask callers for a key: one a line, with any scopes after it. It is re-read")
      ->type_name("FILE");
  add_origins_flag(app, "--cors-origin", settings.cors, "Let the web pages of this origin, or *, call. Repeatable");
}

auto add_origins_flag(CLI::App& app, const std::string& name, transport::CorsSettings& cors, const std::string& help)
    -> CLI::Option* {
  const auto allow = [&cors, name](const std::vector<std::string>& origins) {
    for (const std::string& text : origins) {
      if (text.empty()) continue;
      auto origin = transport::parse_origin(text);
      if (!origin) throw CLI::ValidationError{name, origin.error().message};
      cors.origins.push_back(*std::move(origin));
    }
  };
  return app.add_option_function<std::vector<std::string>>(name, allow, help)
      ->type_name("ORIGIN")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->take_all();
}

void add_log_format_flags(CLI::App& app, LogSettings& settings, std::map<std::string, LogFormat> formats) {
  formats.insert({{"text", LogFormat::text}, {"json", LogFormat::json}});
  const std::vector names{std::from_range, std::views::keys(formats)};
  const auto set_format = [&settings, formats](const std::string& name) { settings.format = formats.at(name); };
  app.add_option_function<std::string>("--log-format", set_format, absl::StrJoin(names, ", ") + " [text]")
      ->type_name("FORMAT")
      ->transform(CLI::IsMember(names, CLI::ignore_case).description(""))
      ->take_last();
  app.add_flag("--access-log", settings.has_access_log, "Log a line for each request");
}

}  // namespace portico::cli
