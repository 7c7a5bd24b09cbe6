#include "repository/labels.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include "base/text.h"
#include "repository/text_file.h"

namespace portico {

auto read_labels(const std::filesystem::path& path) -> Result<Labels> {
  constexpr std::size_t max_bytes = 32 << 20;
  PORTICO_ASSIGN(const std::string file, read_text_file(path, max_bytes));
  const std::string_view text = absl::StripTrailingAsciiWhitespace(file);
  if (text.empty()) return invalid("{} holds no labels; write one on each line", quote(path.native()));
  if (std::cmp_greater_equal(std::ranges::count(text, '\n'), max_labels)) {
    return fail(Errc::too_large, "{} is over the limit of {} labels", quote(path.native()), max_labels);
  }

  Labels labels{.origin = path};
  for (const std::string_view line : absl::StrSplit(text, '\n')) {
    labels.names.emplace_back(absl::StripAsciiWhitespace(line));
  }
  return labels;
}

}  // namespace portico
