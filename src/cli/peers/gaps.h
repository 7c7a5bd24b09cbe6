#pragma once

// A peer's flags that Portico has nothing for.

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <CLI/CLI.hpp>

#include "base/result.h"

namespace portico::cli {

struct Gap {
  enum class Kind { idle, refused };

  Kind kind;
  std::string_view reason;
  std::vector<std::string> switches;  ///< These count only when true.
  std::vector<std::string> others;
};

class Gaps {
 public:
  explicit Gaps(std::vector<Gap> gaps) : gaps_{std::move(gaps)} {}

  /// The parse then writes into this object. `switch_value` names the argument of a switch, if the peer's take one.
  void add_to(CLI::App& app, const std::optional<std::string>& switch_value = std::nullopt);

  /// A note for each gap whose flags were given, unless one of them is refused.
  auto report(const CLI::App& app) const -> Result<std::vector<std::string>>;

 private:
  std::vector<Gap> gaps_;
  std::map<std::string, bool> switches_;
  std::string unread_;
};

/// `flags` is one, or several with commas between.
auto no_effect_note(std::string_view flags, std::string_view reason) -> std::string;

}  // namespace portico::cli
