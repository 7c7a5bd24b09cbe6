#include "rollout/model_rollout.h"

#include <filesystem>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "base/log.h"
#include "repository/in_folder.h"
#include "rollout/text_models.h"
#include "support/results.h"

namespace portico::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using Kind = VersionPolicy::Kind;

std::vector<std::string> errors;

class Rollout : public InFolder {
 protected:
  Rollout() {
    errors.clear();
    log::set_writer([](log::Level level, std::string_view line) {
      if (level == log::Level::error) errors.emplace_back(line);
    });
  }
  ~Rollout() override { log::set_writer(nullptr); }

  auto update(Look look) -> Result<void> {
    rollout.look(text_entry("m", settings), look);
    return rollout.advance({});
  }
  void poll() { std::ignore = update(Look::routine); }
  void settle() {
    for (int look = 0; look < 3; ++look) poll();
  }

  auto answer(std::string_view version = "") const -> std::string { return testing::answer(catalog, "m", version); }
  auto serving() const -> std::vector<std::int64_t> { return catalog.serving_versions("m"); }

  ModelPlan settings;
  Catalog catalog;
  int loads = 0;
  std::function<void()> while_loading = [] {};
  LoadModel load = [this](ModelSpec spec) {
    ++loads;
    auto model = load_text(std::move(spec));
    while_loading();
    return model;
  };
  ModelRollout rollout{"m", catalog, load};
};

TEST_F(Rollout, ANewVersionWaitsUntilItsFilesStopChanging) {
  write("m/1/model", "one");
  must(update(Look::asked));
  for (const auto* part : {"t", "tw", "two"}) {
    write("m/2/model", part);
    poll();
    EXPECT_EQ(answer(), "one");
  }
  poll();
  EXPECT_EQ(answer(), "two");
  EXPECT_THAT(serving(), ElementsAre(2));
  settle();
  EXPECT_EQ(loads, 2);
}

TEST_F(Rollout, TheOldVersionAnswersWhileTheNewOneLoads) {
  write("m/1/model", "one");
  must(update(Look::asked));
  write("m/2/model", "two");
  while_loading = [this] {
    EXPECT_EQ(answer(), "one");
    EXPECT_THAT(answer("2"), HasSubstr("still loading"));
  };
  settle();
  EXPECT_EQ(loads, 2);
}

TEST_F(Rollout, ABrokenVersionIsTriedAndReportedOnceAndPickedUpWhenMended) {
  write("m/1/model", "one");
  must(update(Look::asked));
  write("m/2/model", "broken");
  settle();
  write("m/unrelated.txt", "");
  settle();
  EXPECT_EQ(answer(), "one");
  EXPECT_EQ(answer("2"), "model 'm': it failed to load: it is broken");
  EXPECT_THAT(errors, ElementsAre("model 'm' version 2 cannot be served: it is broken"));
  EXPECT_EQ(loads, 2);

  write("m/2/model", "two");
  settle();
  EXPECT_EQ(answer(), "two");
  EXPECT_FALSE(catalog.status_of("m").value_or(ModelStatus{}).problem());
}

TEST_F(Rollout, AtStartTheLatestThatLoadsIsServed) {
  write("m/1/model", "one");
  write("m/2/model", "two");
  write("m/3/model", "broken");
  EXPECT_EQ(message_of(update(Look::asked)), "it is broken");
  EXPECT_THAT(serving(), ElementsAre(2));
}

TEST_F(Rollout, ALoadIsThrownAwayIfItsFilesChangeUnderIt) {
  write("m/1/model", "one");
  must(update(Look::asked));
  write("m/2/model", "half");
  while_loading = [] { write("m/2/model", "whole"); };
  settle();
  EXPECT_TRUE(rollout.was_interrupted());
  EXPECT_EQ(answer(), "one");
  while_loading = [] {};
  poll();
  EXPECT_EQ(answer(), "whole");
}

TEST_F(Rollout, AVersionIsReplacedInPlaceOnlyByOneThatLoads) {
  write("m/1/model", "one");
  must(update(Look::asked));
  write("m/1/model", "broken");
  settle();
  EXPECT_EQ(answer("1"), "one");
  EXPECT_THAT(errors, ElementsAre(HasSubstr("has changed, but serves as it was: it is broken")));
  write("m/1/model", "another");
  settle();
  EXPECT_EQ(answer("1"), "another");
}

TEST_F(Rollout, SideFilesReloadAndBrokenOnesChangeNothing) {
  write("m/1/model", "one");
  must(update(Look::asked));
  write("m/suffix.txt", "?");
  settle();
  EXPECT_EQ(answer(), "one");
  EXPECT_THAT(errors, ElementsAre("model 'm' serves what it can: its settings are wrong"));
  write("m/suffix.txt", " more");
  settle();
  EXPECT_EQ(answer(), "one more");
}

TEST_F(Rollout, RemovingTheLatestRollsBackButTheLastStays) {
  write("m/1/model", "one");
  write("m/2/model", "two");
  must(update(Look::asked));
  fs::remove_all("m/2");
  while_loading = [this] { EXPECT_EQ(answer(), "two"); };
  settle();
  EXPECT_THAT(serving(), ElementsAre(1));
  fs::remove_all("m/1");
  settle();
  EXPECT_EQ(answer(), "one");
}

TEST_F(Rollout, PoliciesChooseVersions) {
  for (const auto* version : {"1", "2", "3", "4"}) write(fs::path{"m"} / version / "model", version);
  const auto served_under = [&](VersionPolicy policy) {
    settings.policy = std::move(policy);
    must(update(Look::asked));
    return serving();
  };
  EXPECT_THAT(served_under({.count = 2}), ElementsAre(3, 4));
  EXPECT_THAT(served_under({.kind = Kind::listed, .numbers = {1, 3}}), ElementsAre(1, 3));
  EXPECT_EQ(answer(), "3");
  EXPECT_THAT(served_under({.kind = Kind::all}), ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(errors, IsEmpty());
  EXPECT_THAT(served_under({.kind = Kind::listed, .numbers = {4, 9}}), ::testing::Contains(4));
  EXPECT_THAT(errors, ElementsAre(HasSubstr("version 9, which is not there")));
}

TEST_F(Rollout, AnAliasMovesOnlyToAVersionThatServes) {
  write("m/1/model", "one");
  write("m/2/model", "broken");
  write("m/3/model", "three");
  settings.aliases = {{"stable", 1}};
  must(update(Look::asked));
  settings.aliases = {{"stable", 2}};
  settle();
  EXPECT_EQ(answer("stable"), "one");
  write("m/2/model", "two");
  settle();
  EXPECT_EQ(answer("stable"), "two");
  EXPECT_THAT(serving(), ElementsAre(2, 3));
}

TEST_F(Rollout, ACanaryNeverBecomesTheDefault) {
  write("m/1/model", "one");
  write("m/2/model", "broken");
  write("m/3/model", "canary");
  settings = {.policy = {.kind = Kind::listed, .numbers = {1}}, .aliases = {{"canary", 3}}};
  must(update(Look::asked));
  settings.policy.numbers = {2};
  while_loading = [this] { EXPECT_EQ(answer(), "one"); };
  settle();
  EXPECT_EQ(answer(), "one");
  settings.policy.numbers = {7};
  settle();
  EXPECT_EQ(answer(), "one");
  EXPECT_THAT(errors.back(), HasSubstr("ask for version 7, which is not there; the versions are [1, 2, 3]"));
}

TEST_F(Rollout, TheDefaultOutstaysACanaryWhenItsSuccessorIsBroken) {
  write("m/3/model", "three");
  write("m/4/model", "canary");
  write("m/5/model", "broken");
  settings = {.policy = {.kind = Kind::listed, .numbers = {3}}, .aliases = {{"canary", 4}}};
  must(update(Look::asked));
  settings = {.policy = {.kind = Kind::listed, .numbers = {5}}};
  settle();
  EXPECT_EQ(answer(), "three");
  EXPECT_THAT(serving(), ElementsAre(3));
}

TEST_F(Rollout, TheDefaultDoesNotDropToAnOlderVersionWhileItsSuccessorLoads) {
  write("m/1/model", "one");
  write("m/4/model", "four");
  write("m/5/model", "broken");
  settings.policy = {.kind = Kind::listed, .numbers = {1, 4}};
  must(update(Look::asked));
  settings.policy.numbers = {1, 5};
  while_loading = [this] { EXPECT_EQ(answer(), "four"); };
  settle();
  EXPECT_EQ(answer(), "four");
  write("m/5/model", "five");
  settle();
  EXPECT_EQ(answer(), "five");
  EXPECT_THAT(serving(), ElementsAre(1, 5));
}

TEST_F(Rollout, AVersionIsUnloadingWhileARequestHoldsIt) {
  write("m/1/model", "one");
  must(update(Look::asked));
  const auto state = [this] { return catalog.status_of("m").value_or(ModelStatus{}).versions.at(1).state; };
  ModelHandle held = must(catalog.find("m", ""));
  rollout.retire();
  EXPECT_EQ(state(), VersionState::unloading);
  EXPECT_EQ(answer(), "model 'm' is not loaded");
  held.reset();
  rollout.on_freed();
  EXPECT_EQ(state(), VersionState::unloaded);
  EXPECT_TRUE(rollout.is_empty());
}

TEST_F(Rollout, WeightsBesideAFileCountButItsNeighboursDoNot) {
  touch({"a.xml", "a.bin", "b.onnx"});
  const auto changes = [](const fs::path& model, const fs::path& written) {
    const Stamp before = stamp_version(model);
    write(written, contents_of(written) + "more");
    return stamp_version(model) != before;
  };
  EXPECT_TRUE(changes("a.xml", "a.bin"));
  EXPECT_FALSE(changes("a.xml", "other.bin"));
  EXPECT_TRUE(changes("b.onnx", "b.onnx_data"));
  EXPECT_TRUE(changes("b.onnx", "onnx__MatMul_12"));
  EXPECT_TRUE(changes("b.onnx", "weights"));
  EXPECT_FALSE(changes("b.onnx", "server.log"));
  EXPECT_FALSE(changes("b.onnx", "log"));
  EXPECT_FALSE(changes(".", ".b.onnx.partial"));
}

}  // namespace
}  // namespace portico::testing
