#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace portico::cli {

using TableRow = std::vector<std::string>;

/// The first `numeric_columns` are aligned to the right, and the rest to the left. Cells must be safe to print.
auto format_table(const std::vector<TableRow>& rows, std::size_t numeric_columns) -> std::string;

/// One line on standard error, if that is a terminal. It is wiped at the end.
class ProgressBar {
 public:
  ProgressBar();
  ~ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  auto operator=(const ProgressBar&) -> ProgressBar& = delete;

  void show(double share_done, std::string_view activity) const;

 private:
  bool is_visible_;
};

}  // namespace portico::cli
