#pragma once

#include <optional>
#include <string>

namespace portico {

/// For a `Network` whose file may offer one computation under several names, which then need only one load.
class DuplicateSignatures {
 public:
  virtual ~DuplicateSignatures() = default;

  /// What one of `other_signatures()` repeats, if anything: one that is listed before it, or "" for the default.
  virtual auto original_of(const std::string& name) const -> std::optional<std::string> = 0;
};

}  // namespace portico
