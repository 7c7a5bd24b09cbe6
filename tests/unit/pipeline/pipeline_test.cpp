#include <array>
#include <deque>
#include <memory>
#include <new>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "pipeline/for_each.h"
#include "pipeline/loader.h"
#include "serving/blocking_call.h"
#include "serving/meter.h"
#include "serving/pipeline_spec.h"
#include "serving/single_response.h"
#include "support/manual_executor.h"
#include "support/results.h"

namespace portico::testing {
namespace {

using ::testing::HasSubstr;

/// Takes "x" and gives it back as "y", when the test says so.
class Echo final : public Stage {
 public:
  auto signature() const -> const Signature& override { return tensors; }

  void accept(Job&& job) override {
    if (lacks_memory) throw std::bad_alloc{};
    jobs.push_back(std::move(job));
    if (answers_at_once) answer();
  }

  void answer() {
    Job job = take();
    job.end(Response{.outputs = {{"y", job.request.inputs.front().tensor}}}, {});
  }

  auto take() -> Job {
    Job job = std::move(jobs.front());
    jobs.pop_front();
    return job;
  }

  Signature tensors{{{.name = "x"}}, {{.name = "y"}}};
  std::deque<Job> jobs;
  bool answers_at_once = false;
  bool lacks_memory = false;
};

auto version_of(ModelSpec spec, const std::shared_ptr<Stage>& stage) -> ModelHandle {
  return std::make_shared<const ModelVersion>(
      ModelVersion{.spec = std::move(spec), .servables = {{"", stage}}, .meter = std::make_shared<Meter>(false)});
}

auto step(std::string name, std::string after = "", bool each = false) -> StepSpec {
  return {.name = std::move(name), .target = ModelReference{"echo"}, .inputs = {{"x", {{std::move(after)}}, each}}};
}

/// The steps named give the outputs, under their own names.
auto graph(std::vector<StepSpec> steps, const std::vector<std::string>& outputs) -> PipelineSpec {
  PipelineSpec spec{.inputs = {{"x"}}, .steps = std::move(steps)};
  for (const std::string& name : outputs) spec.outputs.push_back({name, {{name}}});
  return spec;
}

auto shared(PipelineSpec spec) -> SharedPipeline { return {std::make_shared<const PipelineSpec>(std::move(spec))}; }

auto rows(std::int64_t count) -> Request {
  return {.inputs = {{"x", make_tensor<float>(DType::f32, {count}, std::vector<float>(count, 7))}}};
}

class Pipeline : public ::testing::Test {
 protected:
  void SetUp() override {
    catalog.publish(
        "echo", {.versions = {{1, {VersionState::serving, version_of({.name = "echo"}, echo)}}}, .default_version = 1});
  }

  auto load(ModelSpec spec) -> Result<ModelHandle> {
    spec.name = "pipeline";
    const auto load_part = [this](ModelSpec part) -> Result<ModelHandle> {
      ++parts_loaded;
      return version_of(std::move(part), echo);
    };
    return load_pipeline(std::move(spec), {catalog, {{workers, alarms, 1, 16}, budget, {}}, load_part});
  }

  void start(PipelineSpec spec) { model = must(load({.pipelines = {{"", shared(std::move(spec))}}})); }

  void submit(Request request) {
    model->submit(std::move(request), single_response([this](Result<Response>&& answer) {
                    answers.push_back(std::move(answer));
                    held_at_answer = budget.used();
                  }));
  }

  ManualExecutor workers;
  AlarmClock alarms;
  ByteBudget budget{1 << 24};
  std::shared_ptr<Echo> echo = std::make_shared<Echo>();
  Catalog catalog;
  int parts_loaded = 0;
  ModelHandle model;
  std::vector<Result<Response>> answers;
  std::size_t held_at_answer = 0;
};

TEST_F(Pipeline, IndependentStepsRunSideBySideAndNoTensorIsCopied) {
  start(graph({step("a"), step("b"), step("c", "a")}, {"b", "c"}));
  const Request request = rows(3);
  submit(request);
  ASSERT_EQ(echo->jobs.size(), 2);
  while (!echo->jobs.empty()) echo->answer();
  ASSERT_EQ(answers.size(), 1);
  EXPECT_EQ(must(answers[0]).outputs[1].tensor.data.view.data(), request.inputs[0].tensor.data.view.data());
}

TEST_F(Pipeline, AFailureEndsTheRequestOnceAndOnlyAfterEveryRunningStep) {
  start(graph({step("a"), step("b"), step("c", "a"), step("d", "b")}, {"c", "d"}));
  submit(rows(1));
  echo->take().refuse({Errc::unavailable, "the queue is full"});
  EXPECT_TRUE(answers.empty());
  echo->answer();
  EXPECT_TRUE(echo->jobs.empty());
  ASSERT_EQ(answers.size(), 1);
  EXPECT_EQ(answers[0].error(), (Error{Errc::unavailable, "step 'a': the queue is full"}));
}

TEST_F(Pipeline, AFailureCancelsTheOtherStepsAndTheirItemsButNotTheCaller) {
  start(graph({step("a"), step("b"), step("c", "", true)}, {"a", "b", "c"}));
  const std::stop_source connection;
  Request request = rows(100);
  request.cancellation = connection.get_token();
  submit(std::move(request));
  Job first = echo->take();
  EXPECT_FALSE(echo->jobs.back().is_abandoned(Clock::now()));
  first.refuse({Errc::internal, "it broke"});
  while (!echo->jobs.empty()) ASSERT_TRUE(echo->take().end_if_abandoned(Clock::now()));
  ASSERT_EQ(answers.size(), 1);
  EXPECT_EQ(answers[0].error(), (Error{Errc::internal, "step 'a': it broke"}));
  EXPECT_FALSE(connection.stop_requested());
}

TEST_F(Pipeline, AStepThatRunsOutOfMemoryEndsTheRequest) {
  start(graph({step("a"), step("b", "a")}, {"b"}));
  submit(rows(1));
  echo->lacks_memory = true;
  echo->answer();
  ASSERT_EQ(answers.size(), 1);
  EXPECT_EQ(answers[0].error(), no_memory().error().within("step 'b'"));
}

TEST_F(Pipeline, WhatEveryCallInheritsIsLimited) {
  echo->answers_at_once = true;
  start(graph({step("a", "", true)}, {"a"}));
  Request request = rows(2);
  request.id = std::string(64UZ << 10, 'x');
  submit(request);
  request.parameters = {{"more", true}};
  submit(request);
  request.id.clear();
  request.parameters = {{"prompt", std::string(64UZ << 10, 'x')}};
  submit(request);
  ASSERT_EQ(answers.size(), 3);
  EXPECT_TRUE(answers[0]);
  EXPECT_EQ(answers[1].error().code, Errc::too_large);
  EXPECT_THAT(answers[2].error().message, HasSubstr("over the limit of 64 KiB"));
}

TEST_F(Pipeline, AFailedItemCancelsTheOthers) {
  start(graph({step("a", "", true)}, {"a"}));
  submit(rows(3));
  echo->take().refuse({Errc::internal, "it broke"});
  while (!echo->jobs.empty()) ASSERT_TRUE(echo->take().end_if_abandoned(Clock::now()));
  ASSERT_EQ(answers.size(), 1);
  EXPECT_EQ(answers[0].error().message, "step 'a': item 0: it broke");
}

TEST_F(Pipeline, AFailureIsToldOnlyOnceItsRoomIsFree) {
  start(graph({step("a", "", true), step("b", "a", true)}, {"a", "b"}));
  submit(rows(2));
  for (int call = 0; call < 3; ++call) echo->answer();
  ASSERT_GT(budget.used(), 0);
  echo->take().refuse({Errc::internal, "it broke"});
  ASSERT_EQ(answers.size(), 1);
  EXPECT_EQ(held_at_answer, 0);
}

TEST_F(Pipeline, OneItemIsNotCopied) {
  echo->answers_at_once = true;
  start(graph({step("a", "", true)}, {"a"}));
  const Request request = rows(1);
  const Response response = must(call_and_wait(*model, request));
  EXPECT_EQ(response.outputs[0].tensor.data.view.data(), request.inputs[0].tensor.data.view.data());
}

TEST_F(Pipeline, ACancelledListStartsNoMoreItems) {
  start(graph({step("a", "", true)}, {"a"}));
  const std::stop_source stop;
  Request request = rows(100);
  request.cancellation = stop.get_token();
  submit(std::move(request));
  stop.request_stop();
  for (std::size_t left = echo->jobs.size(); left > 0; --left) EXPECT_TRUE(echo->take().end_if_abandoned(Clock::now()));
  EXPECT_TRUE(echo->jobs.empty());
  ASSERT_EQ(answers.size(), 1);
  EXPECT_EQ(answers[0].error().code, Errc::cancelled);
  EXPECT_EQ(budget.used(), 0);
}

TEST_F(Pipeline, ListsShareAQuarterOfTheQueueAndGiveItBack) {
  start(graph({step("a", "", true)}, {"a"}));
  for (int round = 0; round < 2; ++round) {
    submit(rows(100));
    submit(rows(100));
    EXPECT_EQ(echo->jobs.size(), 2 + 16 / 4);
    echo->take().refuse({Errc::internal, "it broke"});
    while (!echo->jobs.empty()) echo->answer();
  }
  EXPECT_EQ(answers.size(), 4);
}

TEST_F(Pipeline, StepsInheritWhatTheRequestAsks) {
  start(graph({step("a")}, {"a"}));
  Request request = rows(1);
  request.parameters = {{"mode", true}};
  request.priority = 2;
  request.deadline = Clock::now() + std::chrono::hours{1};
  request.id = "seven";
  submit(request);
  const Request& passed = echo->jobs.front().request;
  EXPECT_EQ(passed.parameters.at(0).name, "mode");
  EXPECT_EQ(passed.priority, 2);
  EXPECT_EQ(passed.deadline, request.deadline);
  EXPECT_EQ(passed.id, "seven");
  EXPECT_EQ(passed.callers->model, "pipeline");
  echo->answer();
}

TEST_F(Pipeline, TheCallersLoopIsOfferedOnlyOnItsOwnThread) {
  start(graph({step("a"), step("b", "a"), step("c", "b")}, {"c"}));
  ManualExecutor loop;
  Request request = rows(1);
  request.caller_loop = &loop;
  submit(std::move(request));
  echo->answer();
  EXPECT_EQ(echo->jobs.front().request.caller_loop, &loop);
  std::thread{[this] { echo->answer(); }}.join();
  EXPECT_EQ(echo->jobs.front().request.caller_loop, nullptr);
  echo->answer();
}

TEST_F(Pipeline, AnIntermediateIsDroppedOnceItHasBeenRead) {
  start(graph({step("a"), step("b", "a"), step("c", "b")}, {"c"}));
  const auto answer_anew = [this] {
    const Tensor fresh = rows(1).inputs[0].tensor;
    echo->take().end(Response{.outputs = {{"y", fresh}}}, {});
    return std::weak_ptr{fresh.data.owner};
  };
  submit(rows(1));
  const auto first = answer_anew();
  EXPECT_FALSE(first.expired());
  answer_anew();
  EXPECT_TRUE(first.expired());
  echo->answer();
}

TEST_F(Pipeline, OutputsGoToTheCallersBufferAndNeverBorrowItsInput) {
  echo->answers_at_once = true;
  start(graph({step("a"), step("b")}, {"a", "b"}));
  const std::array<float, 1> input{5};
  std::array<float, 1> output{};
  const Response response =
      must(call_and_wait(*model, {.inputs = {{"x", {DType::f32, {1}, {std::as_bytes(std::span{input})}}}},
                                  .outputs = {{"b", std::as_writable_bytes(std::span{output})}, {"a"}}}));
  EXPECT_EQ(output, input);
  EXPECT_EQ(response.outputs[0].tensor.values<float>().data(), output.data());
  EXPECT_NE(response.outputs[1].tensor.values<float>().data(), input.data());
}

TEST_F(Pipeline, TheLongestListOfImmediateAnswersFitsTheStack) {
  echo->answers_at_once = true;
  start(graph({step("a", "", true)}, {"a"}));
  EXPECT_EQ(must(call_and_wait(*model, rows(max_items))).outputs[0].tensor.shape, Shape{max_items});
}

TEST_F(Pipeline, CallsThatGoTooDeepAreRefused) {
  start(graph({step("a")}, {"a"}));
  Request request = rows(1);
  for (int depth = 0; depth < 32; ++depth) request.callers = std::make_shared<CallChain>("script", request.callers);
  EXPECT_THAT(message_of(call_and_wait(*model, request)), HasSubstr("32 deep"));
}

TEST_F(Pipeline, LooseShapesAddOrRemoveAnAxisOfOneRow) {
  echo->tensors.inputs[0].shape = Shape{any_size, 3};
  PipelineSpec spec = graph({step("a")}, {"a"});
  spec.loose_shapes = true;
  model = must(load({.pipelines = {{"", shared(spec)}},
                     .declared = {.inputs = {{"x", DType::f32, Shape{3}}}, .outputs = {{"a", DType::f32, Shape{3}}}}}));
  submit(rows(3));
  EXPECT_EQ(echo->jobs.front().request.inputs[0].tensor.shape, (Shape{1, 3}));
  echo->answer();
  EXPECT_EQ(must(answers.at(0)).outputs[0].tensor.shape, Shape{3});
}

TEST_F(Pipeline, SignaturesShareEqualParts) {
  PipelineSpec spec = graph({step("a"), step("b", "a")}, {"b"});
  for (StepSpec& each : spec.steps) each.target = PartSpec{{.file = {"same.onnx"}}};
  must(load({.pipelines = {{"", shared(spec)}, {"other", shared(spec)}}}));
  EXPECT_EQ(parts_loaded, 1);
}

TEST_F(Pipeline, AModelThatStreamsIsRefusedByName) {
  echo->tensors.streams = true;
  EXPECT_THAT(message_of(load({.pipelines = {{"", shared(graph({step("a")}, {"a"}))}}})),
              HasSubstr("step 'a': model 'echo' streams"));
}

}  // namespace
}  // namespace portico::testing
