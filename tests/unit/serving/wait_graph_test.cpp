#include "serving/wait_graph.h"

#include <memory>
#include <vector>

#include <gtest/gtest.h>

namespace portico {
namespace {

using Chain = std::shared_ptr<const CallChain>;

class Waits : public ::testing::Test {
 protected:
  /// Occupies an instance until the test ends.
  auto run_on(const WaitGraph::Model& model, const std::vector<Chain>& callers = {}) -> Chain {
    Chain chain = chains.emplace_back(std::make_shared<const CallChain>());
    turns.push_back(graph.occupy(model, *chain, callers));
    return chain;
  }

  WaitGraph graph;
  WaitGraph::Model first{1}, second{1}, pair{2};
  std::vector<Chain> chains;
  std::vector<WaitGraph::Handle> turns;
};

TEST_F(Waits, RefusesOnlyTheWaitThatClosesACircle) {
  const Chain one = run_on(first);
  const Chain other = run_on(second);
  auto wait = graph.wait_for(second, *one);
  EXPECT_TRUE(wait);
  EXPECT_FALSE(graph.wait_for(first, *other));
  wait.reset();
  EXPECT_TRUE(graph.wait_for(first, *other));
}

TEST_F(Waits, SeesThroughCallersThatOccupyNothing) {
  EXPECT_FALSE(graph.wait_for(first, CallChain{"pipeline", run_on(first)}));
  EXPECT_TRUE(graph.wait_for(first, CallChain{"pipeline"}));
}

TEST_F(Waits, CountsEveryCallerOfABatchAsHeldUp) {
  const Chain batch = run_on(pair, {run_on(first), run_on(second)});
  EXPECT_FALSE(graph.wait_for(first, *batch));
  EXPECT_FALSE(graph.wait_for(second, *batch));
}

TEST_F(Waits, AllowsAWaitWhileAnotherInstanceCanMove) {
  const Chain one = run_on(pair);
  const Chain other = run_on(pair);
  const auto for_free_model = graph.wait_for(first, *other);
  const auto for_itself = graph.wait_for(pair, *one);
  EXPECT_TRUE(for_free_model && for_itself);
  EXPECT_FALSE(graph.wait_for(pair, *other));
}

}  // namespace
}  // namespace portico
