#include "serving/catalog.h"

#include "support/results.h"

namespace portico {
namespace {

using ::testing::ElementsAre;
using testing::message_of;
using testing::must;

auto serving(std::int64_t version) -> VersionStatus {
  return {VersionState::serving, std::make_shared<const ModelVersion>(ModelVersion{.spec = {.version = version}})};
}

TEST(Catalog, FindsAVersionByNumberByAliasOrByDefault) {
  Catalog catalog;
  catalog.publish("net", {.versions = {{1, {VersionState::unloaded}},
                                       {2, serving(2)},
                                       {10, serving(10)},
                                       {11, {VersionState::failed, nullptr, invalid("it is broken").error()}}},
                          .aliases = {{"stable", 2}},
                          .default_version = 10});
  EXPECT_EQ(must(catalog.find("net", ""))->spec.version, 10);
  EXPECT_EQ(must(catalog.find("net", "0"))->spec.version, 10);
  EXPECT_EQ(must(catalog.find("net", "2"))->spec.version, 2);
  EXPECT_EQ(must(catalog.find("net", "stable"))->spec.version, 2);
  EXPECT_THAT(catalog.serving_versions("net"), ElementsAre(2, 10));
  EXPECT_EQ(catalog.find("net", "11").error().code, Errc::unavailable);
  EXPECT_EQ(message_of(catalog.find("net", "1")), "version 1 of model 'net' has been unloaded");
  EXPECT_EQ(message_of(catalog.find("net", "x")),
            "model 'net' has no version 'x'; its versions are [11, 10, 2] and its aliases 'stable'");
  EXPECT_EQ(message_of(catalog.find("other", "")), "there is no model 'other'; the models are 'net'");
}

TEST(Catalog, TellsThoseWhoWaitWhenItIsReady) {
  Catalog catalog;
  int told = 0;
  const auto tell = [&] { ++told; };
  const std::stop_callback early{catalog.starting(), tell};
  EXPECT_EQ(told, 0);
  catalog.mark_ready();
  const std::stop_callback late{catalog.starting(), tell};
  EXPECT_EQ(told, 2);
}

}  // namespace
}  // namespace portico
