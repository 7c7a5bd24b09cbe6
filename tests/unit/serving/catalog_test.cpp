#include "serving/catalog.h"

#include "support/results.h"

namespace portico {
namespace {

using ::testing::ElementsAre;
using testing::message_of;
using testing::must;

void publish(Catalog& catalog, std::int64_t version) {
  catalog.set("net", version, std::make_shared<const ModelVersion>(ModelVersion{.spec = {.version = version}}));
}

TEST(Catalog, TheDefaultVersionIsTheHighestThatServes) {
  Catalog catalog;
  publish(catalog, 2);
  publish(catalog, 10);
  catalog.set("net", 11, invalid("it is broken"));
  EXPECT_EQ(must(catalog.find("net", ""))->spec.version, 10);
  EXPECT_EQ(must(catalog.find("net", "0"))->spec.version, 10);
  EXPECT_EQ(must(catalog.find("net", "2"))->spec.version, 2);
  EXPECT_THAT(catalog.serving_versions("net"), ElementsAre(2, 10));
  EXPECT_EQ(catalog.find("net", "11").error().code, Errc::unavailable);
  EXPECT_EQ(message_of(catalog.find("net", "x")), "model 'net' has no version 'x'; its versions are [11, 10, 2]");
  EXPECT_EQ(message_of(catalog.find("other", "")), "there is no model 'other'; the models are 'net'");
}

TEST(Catalog, TellsThoseWhoWaitWhenItIsReady) {
  Catalog catalog;
  int told = 0;
  catalog.when_ready([&] { ++told; });
  EXPECT_EQ(told, 0);
  catalog.mark_ready();
  catalog.when_ready([&] { ++told; });
  EXPECT_EQ(told, 2);
}

}  // namespace
}  // namespace portico
