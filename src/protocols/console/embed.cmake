# Writes OUTPUT, which defines what web_files.h declares, from the FILES.
set(type.css "text/css; charset=utf-8")
set(type.html "text/html; charset=utf-8")
set(type.js "text/javascript; charset=utf-8")
set(type.svg "image/svg+xml")

foreach(file IN LISTS FILES)
  cmake_path(GET file FILENAME name)
  cmake_path(GET file EXTENSION LAST_ONLY extension)
  file(READ ${file} digits HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${digits}")
  string(APPEND rows "      WebFile{\"${name}\", \"${type${extension}}\", \"${escaped}\"sv},\n")
endforeach()

file(WRITE ${OUTPUT} "#include \"protocols/console/web_files.h\"

#include <array>

auto portico::console::web_files() -> std::span<const WebFile> {
  using namespace std::string_view_literals;
  static constexpr std::array files{
${rows}  };
  return files;
}
")
