#pragma once

// What the Transformers library's image processors do where their saved files are silent.

#include <string_view>

#include <boost/json/value.hpp>

#include "base/result.h"

namespace portico {

/// How a class reads `size`.
enum class SizeRule {
  square,         ///< A bare number is both sides.
  shortest_edge,  ///< A bare number is the short side.
  convnext,       ///< It is the side of a crop that keeps `crop_pct`; from 384 up there is no crop.
  levit,          ///< The short side is 256/224 of it.
  unknown,
};

struct Processor {
  SizeRule size_rule;
  boost::json::value keys;  ///< Those that the class acts on, with its defaults filled in.
};

/// Fails for an unknown class, unless the file spells out every step and has none that we lack.
auto resolve_processor(const boost::json::value& file, std::string_view model_type) -> Result<Processor>;

}  // namespace portico
