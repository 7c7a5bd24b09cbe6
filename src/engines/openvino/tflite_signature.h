#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/result.h"

namespace portico::vino {

/// One signature of a TFLite file. Old files have none.
struct TfliteSignature {
  using AliasesByTensor = std::multimap<std::string, std::string>;

  std::string key;
  AliasesByTensor inputs;
  AliasesByTensor outputs;
  std::size_t subgraph = 0;
  std::vector<std::string> other_keys;
};

/// With no key, it is "serving_default", or else that of the first subgraph.
auto read_tflite_signature(Bytes file, std::string_view key = {}) -> Result<TfliteSignature>;

/// A copy of the file with that signature's subgraph first, which is the one that OpenVINO runs.
auto with_subgraph_first(Bytes file, const TfliteSignature& signature) -> std::string;

}  // namespace portico::vino
