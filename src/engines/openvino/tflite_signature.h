#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/result.h"

namespace portico::vino {

/// The signature of a TFLite file's first subgraph, which is the one that OpenVINO runs. Old files have none.
struct TfliteSignature {
  using AliasesByTensor = std::multimap<std::string, std::string>;

  std::string key;
  AliasesByTensor inputs;
  AliasesByTensor outputs;
  std::vector<std::string> other_keys;
};

auto read_tflite_signature(Bytes file) -> Result<TfliteSignature>;

}  // namespace portico::vino
