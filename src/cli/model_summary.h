#pragma once

#include <string>

#include "serving/model_version.h"

namespace portico::cli {

/// A few lines for people: the engine, each input and output, and whether requests share batches.
auto summarize(const ModelVersion& model) -> std::string;

}  // namespace portico::cli
