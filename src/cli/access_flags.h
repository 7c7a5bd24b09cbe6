#pragma once

// Who may call a server, and what it writes down about them.

#include <map>
#include <string>

#include <CLI/CLI.hpp>

#include "cli/commands.h"

namespace portico::cli {

/// --api-keys-file and --cors-origin.
void add_caller_flags(CLI::App& app, ServerSettings& settings);

/// A flag that takes origins, with commas between.
auto add_origins_flag(CLI::App& app, const std::string& name, transport::CorsSettings& cors, const std::string& help)
    -> CLI::Option*;

/// --log-format and --access-log. `formats` holds a peer's names for them, beside ours.
void add_log_format_flags(CLI::App& app, LogSettings& settings, std::map<std::string, LogFormat> formats = {});

}  // namespace portico::cli
