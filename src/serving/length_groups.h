#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/byte_budget.h"
#include "serving/batching.h"
#include "serving/stage.h"

namespace portico {

/// The positions of the rows, in groups that each fit the limits or have one row. The longest rows come first, so that
/// the last runs are short and end together.
auto group_by_length(std::span<const std::string_view> rows, const BatchLimits& limits)
    -> std::vector<std::vector<std::size_t>>;

/// A stage before a model whose one input holds rows of different lengths, and whose outputs hold numbers of a fixed
/// size for each row. A job that does not fit one batch goes to it in groups, `at_once` at a time, so that other jobs
/// get their turns in between. A full queue can refuse it only before the first.
auto make_length_grouper(std::shared_ptr<Stage> model, BatchLimits limits, std::size_t at_once, ByteBudget& budget)
    -> std::shared_ptr<Stage>;

}  // namespace portico
