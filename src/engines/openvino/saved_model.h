#pragma once

// The signatures in a saved_model.pb.

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/result.h"

namespace portico::vino {

inline constexpr std::string_view default_signature_key = "serving_default";

/// Each by its name, with the earlier one that it repeats, if any. "" is the default.
using OtherSignatures = std::map<std::string, std::optional<std::string>>;

/// Empty for a damaged file, which is left for OpenVINO to report.
auto list_other_signatures(Bytes file) -> OtherSignatures;

struct NarrowedModel {
  std::string file;
  std::vector<std::string> outputs;
};

/// A copy in which that signature is the default, and the only one.
auto with_only_signature(Bytes file, const std::string& name) -> Result<NarrowedModel>;

}  // namespace portico::vino
