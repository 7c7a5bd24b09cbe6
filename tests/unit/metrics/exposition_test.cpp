#include "metrics/exposition.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <vector>

#include <gmock/gmock.h>

#include "metrics/ovms_names.h"
#include "metrics/own_names.h"

namespace portico::metrics {
namespace {

using namespace std::chrono_literals;

TEST(Samples, KeepAnyBytesInsideTheirLabel) {
  std::string text;
  const Samples samples = begin_family(text, {"a", "gauge", "Help."});
  samples.add(1);
  samples.with("model", "\"} 1\nb\\").with("version", "1").add(0.5);
  EXPECT_EQ(text, R"(# HELP a Help.
# TYPE a gauge
a 1
a{model="\"} 1\nb\\",version="1"} 0.5
)");
}

TEST(Samples, ShowAHistogramOnAnyOfItsBounds) {
  const Buckets buckets{{1us, 2us, 3us, 2s}};
  Histogram times;
  for (const Duration time : std::array<Duration, 4>{2us, 2001ns, 999ns, 3s}) times.add(time, buckets);

  std::string text;
  Samples{text, "a"}.add(times, buckets, {1s, std::array<Duration, 2>{2us, 2s}});
  EXPECT_EQ(text, R"(a_bucket{le="2e-06"} 2
a_bucket{le="2"} 3
a_bucket{le="+Inf"} 4
a_sum 3.000005
a_count 4
)");
}

TEST(OvmsNames, ARequestThatWaitsToBeDecodedHidesNoneThatRuns) {
  const std::array all{Series{.model = "m", .counted = {.admitted = 3}, .queued = 1, .undecoded = 5, .replicas = 4}};
  std::string text;
  write_ovms(text, {.peer_families = {"ovms_infer_req_active"}}, all, Buckets{{1ms}});
  EXPECT_THAT(text, ::testing::EndsWith("\novms_infer_req_active{name=\"m\",version=\"0\"} 2\n"));
}

TEST(Buckets, TakeEachTimeUnderTheFirstBoundThatIsNoShorter) {
  std::vector bounds{std::from_range, own_bounds()};
  bounds.append_range(ovms_bounds());
  const Buckets buckets{bounds};
  std::ranges::sort(bounds);
  bounds.erase(std::ranges::unique(bounds).begin(), bounds.end());
  ASSERT_EQ(buckets.size(), bounds.size() + 1);

  std::vector times{Duration::min(), Duration{}, Duration::max()};
  for (const Duration bound : bounds) times.append_range(std::array{bound - 1ns, bound, bound + 1ns});
  for (int width = 0; width < 63; ++width) times.emplace_back(std::int64_t{1} << width);
  for (const Duration time : times) {
    EXPECT_EQ(buckets.index_of(time), std::ranges::lower_bound(bounds, time) - bounds.begin()) << time.count();
  }
}

}  // namespace
}  // namespace portico::metrics
