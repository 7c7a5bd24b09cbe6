#include "repository/text_file.h"

#include <string_view>

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "base/text.h"
#include "repository/foreign_formats.h"
#include "repository/model_file.h"

namespace portico {

auto plain_text(std::string_view saved) -> std::string {
  // Files that were joined together have a mark at the start of each part.
  return absl::StrReplaceAll(saved, {{"\uFEFF", ""}, {"\u00A0", " "}, {"\r\r\n", "\n"}, {"\r\n", "\n"}, {"\r", "\n"}});
}

auto read_text_file(const std::filesystem::path& path, std::size_t max_bytes) -> Result<std::string> {
  PORTICO_ASSIGN(const FileSample file, sample_file(path, max_bytes + 1));
  if (file.head.size() > max_bytes) {
    return fail(Errc::too_large, "{} is over the limit of {}", quote(path.native()), describe_size(max_bytes));
  }
  PORTICO_TRY(check_fetched(file));

  std::string text = plain_text(file.head);
  for (std::size_t number = 1; const std::string_view line : absl::StrSplit(text, '\n')) {
    if (!is_utf8(line) || line.contains('\0')) {
      return invalid("{}, line {}: the text is not UTF-8; save the file with the UTF-8 encoding", quote(path.native()),
                     number);
    }
    ++number;
  }
  return text;
}

}  // namespace portico
