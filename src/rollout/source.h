#pragma once

// What a reader of repositories gives: which models exist, which versions they have, and how to read each.
// Each step is a function, since it is repeated only when its files change. None may log or throw.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/result.h"
#include "serving/model_spec.h"

namespace portico {

struct VersionPolicy {
  enum class Kind { latest, all, listed };

  Kind kind = Kind::latest;
  std::size_t count = 1;              ///< Of the latest. One that cannot be served does not count.
  std::vector<std::int64_t> numbers;  ///< Those listed.

  auto operator==(const VersionPolicy&) const -> bool = default;
};

struct ModelPlan {
  /// Every version on disk: its folder, or its model file if that shares a folder with other things.
  std::map<std::int64_t, std::filesystem::path> versions;
  VersionPolicy policy;
  std::map<std::string, std::int64_t, std::less<>> aliases;  ///< Their versions are served too.

  /// The spec's name and version are set afterwards. `Errc::unsupported` refuses a model for a feature that is not
  /// offered, which neither ends the process nor blocks readiness.
  std::function<Result<ModelSpec>(std::int64_t version, const std::filesystem::path& place)> read_version;
};

struct ModelEntry {
  std::string name;

  /// Files, and folders whose own listing and text files count. When one changes, the plan is read again.
  std::vector<std::filesystem::path> watched;
  std::string settings;  ///< What the source itself says of this model, in any form. Likewise.

  std::function<Result<ModelPlan>()> read_plan;

  std::string remote;  ///< The address that its files are a copy of, if it has one to itself.
};

struct Source {
  /// Called at every poll and from any thread, so it does little. A failure leaves its models as they were.
  std::function<Result<std::vector<ModelEntry>>()> list;

  /// The model under which a failure of the first listing is shown. Without one, that failure stops start-up.
  std::string stand_in;

  /// The addresses whose copies it reads, as the server's owner now names them. Unset if there can be none.
  std::function<std::vector<std::string>()> remotes;
};

}  // namespace portico
