#include "cli/terminal.h"

#include <algorithm>
#include <cstdio>
#include <format>

#include <absl/strings/ascii.h>
#include <unistd.h>

#include "cli/infer_report.h"

namespace portico::cli {

auto format_table(const std::vector<TableRow>& rows, std::size_t numeric_columns) -> std::string {
  std::vector<std::size_t> widths;
  for (const TableRow& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], row[column].size());
    }
  }
  std::string table;
  for (const TableRow& row : rows) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column) {
      line += column < numeric_columns ? std::format("  {:>{}}", row[column], widths[column])
                                       : std::format("  {:<{}}", row[column], widths[column]);
    }
    table.append(absl::StripTrailingAsciiWhitespace(line)) += '\n';
  }
  return table;
}

ProgressBar::ProgressBar() : is_visible_{isatty(STDERR_FILENO) == 1} {}

ProgressBar::~ProgressBar() {
  if (is_visible_) std::ignore = std::fputs("\r\33[K", stderr);
}

void ProgressBar::show(double share_done, std::string_view activity) const {
  if (!is_visible_) return;
  constexpr int width = 24;
  const std::string done(static_cast<std::size_t>(share_done * width), '#');
  const std::string line =
      std::format("\r[{:.<{}}] {:3.0f}% {:.46}\33[K", done, width, 100 * share_done, escape_controls(activity));
  std::ignore = std::fputs(line.c_str(), stderr);
}

}  // namespace portico::cli
