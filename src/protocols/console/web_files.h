#pragma once

#include <span>
#include <string_view>

namespace portico::console {

struct WebFile {
  std::string_view name;
  std::string_view type;  ///< For Content-Type.
  std::string_view contents;
};

/// The files of web/, which the build puts into the program.
auto web_files() -> std::span<const WebFile>;

}  // namespace portico::console
