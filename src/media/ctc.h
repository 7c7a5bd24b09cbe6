#pragma once

#include <span>
#include <string>

namespace portico {

struct Reading {
  std::string text;
  float score = 0;  ///< The mean of its labels' scores, or 0 if it has none.
};

/// Greedy decoding for connectionist temporal classification: takes each step's best class, merges repeats and drops
/// blanks. Each step of `scores` has one for every label, and one for the blank, which is first or last.
auto decode_ctc(std::span<const float> scores, std::span<const std::string> labels, bool blank_is_last) -> Reading;

}  // namespace portico
