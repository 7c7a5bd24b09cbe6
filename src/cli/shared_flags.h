#pragma once

// What every command line that starts a server has in common.

#include <expected>
#include <span>
#include <string>

#include <CLI/CLI.hpp>

#include "server/settings.h"

namespace portico::cli {

inline constexpr int usage_error = 2;

/// --device and --threads.
void add_hardware_flags(CLI::App& app, ServerSettings& settings);

/// --allow-admin, which grants loading, unloading and reloading, and the flags that say who may call.
void add_access_flags(CLI::App& app, ServerSettings& settings);

void add_limit_flags(CLI::App& app, ServerSettings& settings);

auto above_zero() -> CLI::Validator;

/// A flag that takes seconds, or a number with ms, s, m or h.
auto add_duration_flag(CLI::App& app, const std::string& name, Duration& duration, const std::string& help)
    -> CLI::Option*;

/// Parses the arguments, then fills the flags left out from their PORTICO_ variables, unless they are in the group
/// `peer_flags`. Fails with the exit status, once help, the version or a usage error has been printed.
auto parse_flags(CLI::App& app, std::span<const std::string> arguments) -> std::expected<void, int>;

/// For a peer's own flags, whose names may mean something else here.
inline constexpr const char* peer_flags = "The peer's flags";

}  // namespace portico::cli
