#include "rollout/deployment.h"

#include <algorithm>
#include <filesystem>
#include <future>
#include <memory>
#include <new>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "repository/in_folder.h"
#include "rollout/text_models.h"
#include "serving/pipeline_spec.h"
#include "support/results.h"

namespace portico::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

auto folder_of_models(const fs::path& path) -> Source {
  return {.list = [path] -> Result<std::vector<ModelEntry>> {
    if (!fs::exists(path)) return invalid("the folder has gone");
    std::vector<ModelEntry> entries;
    for (const auto& folder : fs::directory_iterator{path}) entries.push_back(text_entry(folder));
    return entries;
  }};
}

class Deploying : public InFolder {
 protected:
  auto start(RolloutSettings settings = {}, std::vector<Source> sources = {folder_of_models("all")}) -> Result<void> {
    deployment = std::make_unique<Deployment>(std::move(sources), std::move(settings), catalog, load);
    return deployment->start({});
  }

  /// Calls a member of the deployment, and waits for its outcome.
  auto call(auto member, auto... arguments) -> std::string {
    std::promise<std::string> promise;
    auto outcome = promise.get_future();
    (*deployment.*member)(std::move(arguments)..., [promise = std::move(promise)](const Result<void>& result) mutable {
      promise.set_value(message_of(result));
    });
    return outcome.get();
  }

  auto answer(std::string_view name) const -> std::string { return testing::answer(catalog, name); }

  void TearDown() override { deployment->stop(); }

  LoadModel load = load_text;
  std::unique_ptr<Deployment> deployment;
  Catalog catalog;
};

TEST_F(Deploying, AskingForAPipelineLoadsItsModelsFirstAndNoOthers) {
  write("all/step/1/model", "step");
  write("all/other/1/model", "other");
  const PipelineSpec pipeline{.steps = {{.name = "call", .target = ModelReference{"step"}}}};
  const ModelSpec spec{.pipelines = {{"", {std::make_shared<const PipelineSpec>(pipeline)}}}};
  const ModelPlan plan{.versions = {{1, "none"}}, .read_version = [&](auto, const auto&) { return ModelSpec{spec}; }};
  const ModelEntry entry{.name = "chain", .read_plan = [&] { return ModelPlan{plan}; }};
  std::vector<std::string> loaded;
  load = [&](ModelSpec model) {
    loaded.push_back(model.name);
    return load_text(std::move(model));
  };
  must(start({.only = {{"chain"}}}, {{.list = [&] { return std::vector{entry}; }}, folder_of_models("all")}));
  EXPECT_THAT(loaded, ElementsAre("step", "chain"));
}

TEST_F(Deploying, ReadinessFollowsItsRuleAndThenStays) {
  write("all/good/1/model", "good");
  write("all/odd/1/model", "unsupported");
  write("all/bad/1/model", "broken");
  must(start({.readiness = Readiness::every_model}));
  EXPECT_FALSE(catalog.is_ready());
  write("all/bad/1/model", "mended");
  EXPECT_EQ(call(&Deployment::load, "bad"), "no error");
  EXPECT_TRUE(catalog.is_ready());
  write("all/late/1/model", "broken");
  EXPECT_EQ(call(&Deployment::load, "late"), "model 'late': it is broken");
  EXPECT_TRUE(catalog.is_ready());
}

TEST_F(Deploying, WithNoModelThatAnswersItIsNotReady) {
  write("all/bad/1/model", "broken");
  must(start());
  EXPECT_FALSE(catalog.is_ready());
}

TEST_F(Deploying, ALoadThatExhaustsMemoryLeavesTheOldModelServing) {
  load = [](ModelSpec spec) {
    if (contents_of(spec.file.path) == "huge") throw std::bad_alloc{};
    return load_text(std::move(spec));
  };
  write("all/a/1/model", "small");
  must(start());
  write("all/a/1/model", "huge");
  EXPECT_THAT(call(&Deployment::load, "a"), HasSubstr("not enough memory to load it"));
  EXPECT_EQ(answer("a"), "small");
  write("all/a/1/model", "smaller");
  EXPECT_EQ(call(&Deployment::load, "a"), "no error");
  EXPECT_EQ(answer("a"), "smaller");
}

TEST_F(Deploying, OnlyTheModelsAskedForAreLoaded) {
  write("all/a/1/model", "a");
  write("all/b/1/model", "b");
  must(start({.only = {{"a"}}}));
  EXPECT_THAT(deployment->available(), ElementsAre("a", "b"));
  EXPECT_THAT(answer("b"), HasSubstr("there is no model 'b'"));
  EXPECT_EQ(call(&Deployment::load, "b"), "no error");
  EXPECT_EQ(call(&Deployment::unload, "a"), "no error");
  EXPECT_EQ(call(&Deployment::reload), "no error");
  EXPECT_EQ(answer("a"), "model 'a' is not loaded");
  EXPECT_EQ(answer("b"), "b");
  EXPECT_EQ(call(&Deployment::load, "../all/a"), "no source has a model '../all/a'");
}

TEST_F(Deploying, AMissingModelThatIsAskedForFailsAlone) {
  write("all/b/1/model", "b");
  must(start({.readiness = Readiness::every_model, .only = {{"a", "b"}}}));
  EXPECT_EQ(answer("b"), "b");
  EXPECT_FALSE(catalog.is_ready());
  write("all/a/1/model", "a");
  EXPECT_EQ(call(&Deployment::load, "a"), "no error");
  EXPECT_TRUE(catalog.is_ready());
}

TEST_F(Deploying, AModelLeavesWithItsFolderButNotWithItsWholeSource) {
  write("all/a/1/model", "a");
  write("all/b/1/model", "b");
  must(start());
  fs::remove_all("all/a");
  EXPECT_EQ(call(&Deployment::reload), "no error");
  EXPECT_EQ(catalog.find("a", "").error().code, Errc::not_found);
  fs::remove_all("all");
  EXPECT_EQ(call(&Deployment::reload), "the folder has gone");
  EXPECT_EQ(answer("b"), "b");
}

TEST_F(Deploying, TheFirstSourceKeepsANameThatTwoHave) {
  write("all/a/1/model", "first");
  write("more/a/1/model", "second");
  write("other/b/1/model", "b");
  must(start({}, {folder_of_models("all"), folder_of_models("more")}));
  EXPECT_EQ(answer("a"), "first");
  EXPECT_THAT(call(&Deployment::reload), HasSubstr("a later source has this name too"));
  EXPECT_THAT(call(&Deployment::add_source, folder_of_models("more")), HasSubstr("another source has a model 'a'"));
  EXPECT_EQ(call(&Deployment::add_source, folder_of_models("other")), "no error");
  EXPECT_EQ(answer("b"), "b");
}

TEST_F(Deploying, AnOldVersionIsFreedBeforeTheNextModelLoads) {
  std::vector<std::weak_ptr<const ModelVersion>> loaded;
  std::vector<std::ptrdiff_t> in_memory;
  load = [&](ModelSpec spec) {
    in_memory.push_back(std::ranges::count_if(loaded, [](const auto& model) { return !model.expired(); }));
    auto model = load_text(std::move(spec));
    loaded.emplace_back(*model);
    return model;
  };
  for (const fs::path name : {"a", "b", "c"}) write("all" / name / "1/model", "old");
  must(start());
  for (const fs::path name : {"a", "b", "c"}) write("all" / name / "2/model", "new");
  EXPECT_EQ(call(&Deployment::reload), "no error");
  EXPECT_THAT(in_memory, ElementsAre(0, 1, 2, 3, 3, 3));
}

TEST_F(Deploying, AModelIsFreedOnTheLoadersThreadWhoeverHoldsItLast) {
  std::thread::id loaded_on;
  std::promise<std::thread::id> freed_on;
  load = [&](ModelSpec spec) -> Result<ModelHandle> {
    loaded_on = std::this_thread::get_id();
    return ModelHandle{new ModelVersion{.spec = std::move(spec)}, [&](const ModelVersion* version) {
                         delete version;
                         freed_on.set_value(std::this_thread::get_id());
                       }};
  };
  write("all/a/1/model", "a");
  must(start());
  ModelHandle held = must(catalog.find("a", ""));
  EXPECT_EQ(call(&Deployment::unload, "a"), "no error");
  held.reset();
  EXPECT_EQ(freed_on.get_future().get(), loaded_on);
  deployment->stop();
  EXPECT_EQ(call(&Deployment::load, "a"), "the server is stopping");
}

}  // namespace
}  // namespace portico::testing
