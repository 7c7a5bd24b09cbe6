#pragma once

#include <format>
#include <string_view>

#include "base/result.h"

namespace portico::log {

enum class Level { info, warning, error };

using Writer = void (*)(Level, std::string_view line);

/// Nothing is logged until the program that owns the process sets a writer. It is called from any thread.
void set_writer(Writer writer);

void write(Level level, std::string_view line);

template <class... Args>
void info(std::format_string<const Args&...> format, const Args&... arguments) {
  write(Level::info, detail::format_message(format.get(), std::make_format_args(arguments...)));
}

template <class... Args>
void warning(std::format_string<const Args&...> format, const Args&... arguments) {
  write(Level::warning, detail::format_message(format.get(), std::make_format_args(arguments...)));
}

template <class... Args>
void error(std::format_string<const Args&...> format, const Args&... arguments) {
  write(Level::error, detail::format_message(format.get(), std::make_format_args(arguments...)));
}

}  // namespace portico::log
