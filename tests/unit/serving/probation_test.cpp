#include "serving/probation.h"

#include <chrono>
#include <new>
#include <string>
#include <vector>

#include "serving/served_toy.h"
#include "support/results.h"

namespace portico {
namespace {

using namespace std::chrono_literals;
using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

/// Runs take the time that a test gives them, on a clock of its own.
class OnProbation : public ::testing::Test {
 protected:
  OnProbation() {
    toy.compute = [this](const Tensor& x) {
      time += x.shape[0] == 1 ? lone_row : x.shape[0] * shared_row;
      return testing::Toy::multiples(x);
    };
  }

  /// The rows of each run that four requests, waiting together, lead to. Each must get its own answer.
  auto runs_for_four(const std::stop_token& cancellation = {}) -> std::vector<std::int64_t> {
    toy.runs.clear();
    std::vector<float> answers;
    for (const float value : {1.0F, 2.0F, 3.0F, 4.0F}) {
      queue->push({.request = {.inputs = {{"x", make_tensor<float>(DType::f32, {1, 1}, std::vector{value})}},
                               .cancellation = value == 4 ? cancellation : std::stop_token{}},
                   .sink = single_response([&](const Result<Response>& answer) {
                     answers.push_back(answer ? answer->outputs[0].tensor.values<float>()[0] : 8);
                   })});
    }
    workers.run_all();
    EXPECT_THAT(answers, ::testing::UnorderedElementsAre(2, 4, 6, 8));
    std::vector<std::int64_t> rows;
    rows.reserve(toy.runs.size());
    for (const Shape& run : toy.runs) rows.push_back(run[0]);
    return rows;
  }

  void sit_it_out() {
    for (std::size_t batch = 0; batch <= 2 * Probation::pairs; ++batch) runs_for_four();
  }

  Duration lone_row = 100ms;
  Duration shared_row = 80ms;
  const char* objection = nullptr;
  int checks = 0;
  TimePoint time;
  std::vector<std::string> vetoes;
  testing::Toy toy;
  testing::ManualExecutor workers;
  AlarmClock alarms;
  std::shared_ptr<WorkQueue> queue =
      make_probationary_queue(std::make_shared<Runner>(std::make_unique<testing::ToyNetwork>(toy)),
                              {.object_to_rows =
                                   [this] {
                                     ++checks;
                                     return objection;
                                   },
                               .on_veto = [this](const char* reason) { vetoes.emplace_back(reason); },
                               .now = [this] { return time; }},
                              {.batch = large_row_limits}, {workers, alarms});
};

TEST_F(OnProbation, RowsAreCheckedFirstAndThenBothWaysTakeTurns) {
  EXPECT_THAT(runs_for_four(), ElementsAre(1, 1, 1, 1));
  EXPECT_THAT(runs_for_four(), ElementsAre(4));
  EXPECT_THAT(runs_for_four(), ElementsAre(1, 1, 1, 1));
  EXPECT_THAT(runs_for_four(), ElementsAre(4));
  EXPECT_EQ(checks, 1);
}

TEST_F(OnProbation, QuickerBatchesStay) {
  sit_it_out();
  EXPECT_THAT(runs_for_four(), ElementsAre(4));
  EXPECT_THAT(runs_for_four(), ElementsAre(4));
  EXPECT_THAT(vetoes, IsEmpty());
}

TEST_F(OnProbation, BatchesThatGainLittleEnd) {
  shared_row = 95ms;
  sit_it_out();
  EXPECT_THAT(vetoes, ElementsAre(HasSubstr("no quicker")));
  for (int batch = 0; batch < 2; ++batch) EXPECT_THAT(runs_for_four(), Each(1));
  EXPECT_EQ(vetoes.size(), 1);
}

TEST_F(OnProbation, AFewSlowMomentsDoNotDecide) {
  for (std::size_t batch = 0; batch <= 2 * Probation::pairs; ++batch) {
    shared_row = batch < Probation::pairs - 2 ? 10s : 80ms;
    runs_for_four();
  }
  EXPECT_THAT(vetoes, IsEmpty());
}

TEST_F(OnProbation, BatchesWithAbandonedRequestsAreNotTimed) {
  shared_row = lone_row;
  const std::stop_source left;
  left.request_stop();
  for (std::size_t batch = 0; batch < 4 * Probation::pairs; ++batch)
    runs_for_four(batch % 2 == 1 ? left.get_token() : std::stop_token{});
  sit_it_out();
  EXPECT_THAT(vetoes, ElementsAre(HasSubstr("no quicker")));
}

TEST_F(OnProbation, RowsThatAffectEachOtherNeverShareARun) {
  objection = "rows mix";
  for (int batch = 0; batch < 3; ++batch) EXPECT_THAT(runs_for_four(), Each(1));
  EXPECT_THAT(vetoes, ElementsAre("rows mix"));
}

class LargeRows : public testing::ServedToy {
 protected:
  static constexpr std::int64_t width = 150'000;

  LargeRows() {
    toy.signature.inputs[0].shape = {any_size, width};
    spec.batching.mode = BatchingSpec::Mode::automatic;
  }

  void ask_together(int requests) {
    for (int request = 0; request < requests; ++request) submit({.inputs = {{"x", testing::counting({1, width})}}});
    workers.run_all();
  }

  auto most_rows_run() const -> std::int64_t {
    return std::ranges::max(toy.runs, {}, [](const Shape& run) { return run[0]; })[0];
  }
};

TEST_F(LargeRows, CostNoTrialUntilTheyQueue) {
  EXPECT_TRUE(model().batching.on);
  ask_together(1);
  EXPECT_THAT(toy.runs, ElementsAre(Shape{1, width}, Shape{1, width}));  // The first is its warm-up.
}

TEST_F(LargeRows, ShareShortBatches) {
  ask_together(12);
  EXPECT_EQ(most_rows_run(), 4);
  EXPECT_THAT(answers, Each("twice[1, 150000]thrice[1, 150000]"));
}

TEST_F(LargeRows, LeaveEachWorkerItsShare) {
  cores = 4;
  ask_together(8);
  toy.runs.clear();
  ask_together(4);
  EXPECT_EQ(most_rows_run(), 1);
  ask_together(8);
  ask_together(8);
  EXPECT_EQ(most_rows_run(), 2);
}

TEST_F(LargeRows, AreTriedOnMadeUpRowsBeforeAnyCallersMeet) {
  toy.compute = [](const Tensor& x) {
    const std::vector<float> mean(x.count(), x.values<float>()[0] / static_cast<float>(x.shape[0]));
    return Result<std::vector<Tensor>>{std::in_place, 2, make_tensor<float>(DType::f32, x.shape, mean)};
  };
  ask_together(12);
  EXPECT_THAT(toy.runs, Contains(Shape{2, width}).Times(1));
  EXPECT_EQ(most_rows_run(), 2);
  EXPECT_FALSE(model().batching.current().on);
  EXPECT_THAT(model().batching.current().reason, HasSubstr("affected each other"));
}

TEST_F(LargeRows, NeverMeetIfTheirTrialCannotRun) {
  toy.compute = [](const Tensor& x) {
    if (x.shape[0] > 1) throw std::bad_alloc{};
    return testing::Toy::multiples(x);
  };
  ask_together(12);
  EXPECT_EQ(most_rows_run(), 2);
  EXPECT_THAT(answers, Each("twice[1, 150000]thrice[1, 150000]"));
  EXPECT_THAT(model().batching.current().reason, HasSubstr("could not run"));
}

}  // namespace
}  // namespace portico
