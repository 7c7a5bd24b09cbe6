#pragma once

#include <string>

#include "serving/catalog.h"

namespace portico::cli {

/// A few lines for people: the engine, each input and output, and whether requests share batches.
auto summarize(const ModelVersion& model, const Aliases& aliases) -> std::string;

}  // namespace portico::cli
