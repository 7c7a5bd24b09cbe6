#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/byte_budget.h"
#include "serving/pipeline_spec.h"
#include "serving/stage.h"

namespace portico {

inline constexpr std::int64_t max_items = 10'000;

struct ItemRules {
  std::vector<std::string> lists;  ///< The inputs that are split. There is at least one.
  ItemForm form = ItemForm::row;
  std::optional<std::int64_t> count;

  /// Each request may always have one item under way. All requests together may have this many more.
  std::size_t spare_calls = 0;
};

/// Calls `target` once for each item of the lists, a few at a time, and gathers the results in the items' order.
/// With no items it makes no call, and the outputs have no rows. Nor does an item add rows to an output that it omits.
auto make_for_each(std::shared_ptr<Stage> target, ItemRules rules, ByteBudget& budget)
    -> Result<std::shared_ptr<Stage>>;

}  // namespace portico
