#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace portico {

/// What a route asks of its callers.
enum class Need {
  nothing,
  inference,                     ///< It runs or describes models.
  inference_on_all_models,       ///< It reaches what all models' clients share.
  administration,                ///< It changes a model.
  administration_of_all_models,  ///< It changes the server.
};

/// What the holder of a key may do.
struct Grant {
  bool inference = false;
  bool administration = false;
  bool all_models = false;
  std::vector<std::string> models;  ///< Sorted. They matter unless it has all.
  std::string name;                 ///< What the access log calls the holder.

  static const Grant full;
  static const Grant none;

  auto covers(std::string_view model) const -> bool { return all_models || std::ranges::binary_search(models, model); }

  auto check(Need need) const -> Result<void>;

  /// The refusal does not tell whether the model exists.
  auto check_covers(std::string_view model) const -> Result<void>;

  auto operator<=>(const Grant&) const = default;
};

}  // namespace portico
