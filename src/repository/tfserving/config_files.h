#pragma once

// TensorFlow Serving's files, which are in protobuf's text format.

#include <filesystem>
#include <string>
#include <vector>

#include "base/result.h"
#include "serving/model_spec.h"

namespace portico::tfserving {

auto read_config_text(const std::filesystem::path& file) -> Result<std::string>;

struct Batching {
  BatchingSpec spec{.mode = BatchingSpec::Mode::declared, .max_rows = 1000};
  std::vector<std::string> notes;
};

auto read_batching_parameters(const std::filesystem::path& file) -> Result<Batching>;

struct Monitoring {
  bool is_on = false;
  std::string path;
};

auto read_monitoring(const std::filesystem::path& file) -> Result<Monitoring>;

}  // namespace portico::tfserving
