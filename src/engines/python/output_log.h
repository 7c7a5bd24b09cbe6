#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "base/descriptor.h"

namespace portico::python {

/// Logs what a worker prints, a line at a time. A line may start with its level, as for systemd: "<3>".
class OutputLog {
 public:
  OutputLog(Descriptor output, std::string label) : output_{std::move(output)}, label_{std::move(label)} {}

  /// -1 once the output has ended.
  auto descriptor() const -> int { return output_.get(); }

  /// Reads some of what has come, and says whether there was any.
  auto read() -> bool;

  /// Logs what is left, once the worker has ended.
  void finish();

  auto last_line() const -> const std::string& { return last_line_; }

 private:
  void end_line();

  Descriptor output_;
  std::string label_;
  std::string line_;
  std::string last_line_;
};

}  // namespace portico::python
