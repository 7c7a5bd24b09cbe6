#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "tuning/load.h"
#include "tuning/options.h"
#include "tuning/search.h"

namespace portico::cli {

struct BenchReport {
  std::string model;
  std::string server;  ///< Its address, or what a local one runs on.
  std::string inputs;
  std::string encoding;
  std::vector<tuning::Measurement> steps;
};

struct TuneReport {
  std::string model;
  std::string engine;  ///< With the model's own settings.
  std::string inputs;
  bool has_made_up_inputs = false;
  tuning::TuneOptions options;
  tuning::Tuning tuning;
  std::optional<std::filesystem::path> written;
};

auto as_text(const BenchReport& report) -> std::string;
auto as_text(const TuneReport& report) -> std::string;

auto as_json(const BenchReport& report) -> std::string;
auto as_json(const TuneReport& report) -> std::string;

}  // namespace portico::cli
