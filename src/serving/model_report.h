#pragma once

// What a server's owner is told about its models, on the command line and in the browser.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "serving/catalog.h"

namespace portico {

/// One version in one state, or one problem. A version that serves although its changed files failed has one of each.
struct Finding {
  std::string name;
  std::optional<std::int64_t> version;  ///< A problem has one only if the model has several.
  VersionState state = VersionState::failed;
  ModelHandle model;           ///< If it is serving.
  std::optional<Error> error;  ///< If it is a problem.
  std::vector<std::string> aliases;
  bool is_default = false;
};

/// Every model has at least one.
auto findings_in(const ModelStatuses& statuses) -> std::vector<Finding>;

/// As JSON, in the form that docs/console.md describes.
auto report_json(std::span<const Finding> findings) -> std::string;

}  // namespace portico
