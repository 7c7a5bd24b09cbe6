#pragma once

#include <string>

#include "serving/catalog.h"

namespace portico {

/// The statistics of every version that is serving, in Prometheus's text format.
auto metrics_text(const Catalog& catalog) -> std::string;

}  // namespace portico
