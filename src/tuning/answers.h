#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tensor/tensor.h"

namespace portico::tuning {

struct Difference {
  double error = 0;    ///< Infinite if it is more than one of degree.
  std::string output;  ///< Where it is largest.
};

/// The largest difference between two floating-point values, as a share of the expected one or, if that is larger, of
/// its output's mean size up to 1. Everything else must be the same: types, shapes, integers, strings, NaNs and
/// infinities.
auto compare_answers(std::span<const NamedTensor> expected, std::span<const NamedTensor> actual) -> Difference;

/// Each output with the rows of both answers, if all can be joined.
auto join_answers(std::span<const NamedTensor> first, std::span<const NamedTensor> second)
    -> std::optional<std::vector<NamedTensor>>;

}  // namespace portico::tuning
