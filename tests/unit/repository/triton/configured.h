#pragma once

#include <string>
#include <string_view>

#include "repository/in_folder.h"
#include "repository/read_source.h"
#include "repository/triton/triton.h"
#include "support/results.h"

namespace portico::testing {

/// Works on the model "m".
class Configured : public InFolder {
 protected:
  static auto read(std::string_view config, const triton::Options& options = {}) -> Result<ModelSpec> {
    write("m/config.pbtxt", config);
    return read_latest(triton::entry_of_folder("m", options));
  }

  static auto spec_of(std::string_view config) -> ModelSpec { return must(read(config)); }
  static auto problem_of(std::string_view config) -> std::string { return message_of(read(config)); }

  /// Why the model is refused before any version is read.
  static auto refusal_of(std::string_view config) -> std::string {
    write("m/config.pbtxt", config);
    const auto plan = triton::entry_of_folder("m").read_plan();
    return !plan && plan.error().code == Errc::unsupported ? plan.error().message : "not refused";
  }
};

}  // namespace portico::testing
