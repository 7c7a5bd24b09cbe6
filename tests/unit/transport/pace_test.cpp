#include "transport/pace.h"

#include <chrono>

#include "support/manual_executor.h"
#include "support/results.h"
#include "transport/router.h"

namespace portico::transport {
namespace {

using namespace std::chrono_literals;

class Pacing : public ::testing::Test {
 protected:
  /// Whether a client may go on that moves so much in one period, with so much waiting on it before and after.
  auto passes(std::size_t held_before, std::size_t moved, std::size_t held_after) -> bool {
    Pace pace;
    EXPECT_TRUE(pace.review(start_, held_before, services_));
    pace.count(moved);
    EXPECT_TRUE(pace.review(start_ + 59s, held_before, services_));
    return pace.review(start_ + 60s, held_after, services_).has_value();
  }

  void refuse_another() {
    Lease all{budget_};
    all.force(budget_.capacity());
    EXPECT_FALSE(Lease{budget_}.grow(1));
  }

 private:
  TimePoint start_ = Clock::now();
  Router router_;
  ByteBudget budget_{1UZ << 30};
  testing::ManualExecutor pool_;
  Lane workers_{pool_, 1};
  Services services_{router_, budget_, workers_};
};

TEST_F(Pacing, WithMemoryToSpareOnlyATrickleIsTooSlow) {
  EXPECT_TRUE(passes(1'000'000, 64UZ * 60, 1'000'000));
  EXPECT_FALSE(passes(1, 64UZ * 60 - 1, 1));
}

TEST_F(Pacing, InAShortageAQuarterOfWhatIsHeldMustMove) {
  refuse_another();
  EXPECT_TRUE(passes(1'000'000, 250'000, 1'250'000));
  EXPECT_FALSE(passes(1'000'000, 249'999, 1'249'999));
}

TEST_F(Pacing, ATransferThatBeganOrEndedWithinThePeriodIsNotJudged) {
  refuse_another();
  EXPECT_TRUE(passes(0, 1, 1'000'000));
  EXPECT_TRUE(passes(1'000'000, 1, 0));
}

}  // namespace
}  // namespace portico::transport
