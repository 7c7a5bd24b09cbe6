#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "backend/engine.h"

namespace portico {

struct BatchingSpec {
  enum class Mode {
    automatic,  ///< Only if the graph shows that rows are independent, and a trial that it pays.
    declared,   ///< The model's owner vouches that rows are independent.
    off,
  };

  Mode mode = Mode::automatic;
  std::size_t max_rows = 64;
};

/// One version of a model, as every source and configuration format describes it.
struct ModelSpec {
  std::string name;
  std::int64_t version = 1;
  ModelFile file;
  std::string engine;  ///< Empty to choose by the file's format.
  std::string device = "cpu";
  Precision precision = Precision::fp32;
  BatchingSpec batching;
};

}  // namespace portico
