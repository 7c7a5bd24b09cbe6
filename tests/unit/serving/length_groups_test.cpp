#include "serving/length_groups.h"

#include <algorithm>
#include <cstdint>
#include <ranges>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "serving/job_queue.h"
#include "serving/single_response.h"
#include "support/property.h"
#include "tensor/strings.h"

namespace portico {
namespace {

using ::testing::ElementsAre;

constexpr BatchLimits limits{.rows = 8, .bytes = 300, .padding = 10};

auto row_of(std::size_t size) -> std::string_view {
  static const std::string longest(1000, 'x');
  return std::string_view{longest}.substr(0, size);
}

PROPERTY(GroupingByLength, EveryRowIsInOneGroupThatKeepsTheLimits, (const std::vector<std::uint8_t>& sizes)) {
  const auto rows = sizes | std::views::transform(row_of) | std::ranges::to<std::vector>();
  std::vector<int> times_seen(rows.size());
  for (const auto& group : group_by_length(rows, limits)) {
    const std::size_t longest = rows[group.front()].size();
    std::size_t padding = 0;
    for (const std::size_t position : group) {
      ++times_seen[position];
      RC_ASSERT(rows[position].size() <= longest);
      padding += longest - rows[position].size();
    }
    RC_ASSERT(std::ssize(group) <= limits.rows);
    RC_ASSERT(group.size() * longest <= limits.bytes);
    RC_ASSERT(padding <= *limits.padding);
  }
  RC_ASSERT(std::ranges::count(times_seen, 1) == std::ssize(rows));
}

TEST(GroupingByLength, LikeLengthsMeetAndAnOversizedRowGoesAlone) {
  const std::vector rows{row_of(5), row_of(50), row_of(400), row_of(7), row_of(45)};
  EXPECT_THAT(group_by_length(rows, limits), ElementsAre(ElementsAre(2), ElementsAre(1, 4), ElementsAre(3, 0)));
}

TEST(QueueOfRaggedRows, EachBatchFormsAroundTheOldestJob) {
  JobQueue queue{{}, 100};
  for (const std::size_t size : {90, 5, 50, 8, 85, 5, 80}) {
    queue.push({.request = {.inputs = {{"tokens", make_string_tensor({1}, std::vector{row_of(size)})}}},
                .sink = single_response([](const auto&) {})});
  }
  const auto next_sizes = [&] {
    std::vector<std::size_t> sizes;
    for (const Job& job : queue.take_batch(limits)) sizes.push_back(strings_of(job.request.inputs[0].tensor)[0].size());
    return sizes;
  };
  EXPECT_THAT(next_sizes(), ElementsAre(90, 85));
  EXPECT_THAT(next_sizes(), ElementsAre(5, 8, 5));
  EXPECT_THAT(next_sizes(), ElementsAre(50));
  EXPECT_THAT(next_sizes(), ElementsAre(80));
}

}  // namespace
}  // namespace portico
