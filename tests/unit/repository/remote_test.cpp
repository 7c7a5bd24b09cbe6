#include "repository/remote.h"

#include <gtest/gtest.h>

#include "repository/source.h"

namespace portico {
namespace {

TEST(Remote, NamesAModelAfterItsRepositoryOrItsLastFolder) {
  EXPECT_EQ(remote::name_of("hf:org/bert@v2/onnx/model.onnx"), "bert");
  EXPECT_EQ(remote::name_of("hf://org/bert/"), "bert");
  EXPECT_EQ(remote::name_of("s3://bucket/models/resnet-1.5/"), "resnet-1.5");
  EXPECT_EQ(remote::name_of("s3://bucket/.."), "model");
  EXPECT_EQ(remote::name_of("s3://"), "model");
}

TEST(Remote, KeepsTheFoldersThatEarlierReleasesPulledInto) {
  const auto folder = remote::folder_of("hf:Xenova/all-MiniLM-L6-v2");
  EXPECT_EQ(folder.parent_path().filename() / folder.filename(), "all-MiniLM-L6-v2-ba2a16b1d8e58b25/all-MiniLM-L6-v2");
  EXPECT_EQ(remote::folder_of("hf://Xenova/all-MiniLM-L6-v2/ "), folder);
  EXPECT_NE(remote::folder_of("hf:Xenova/all-MiniLM-L6-v2@v2"), folder);
}

TEST(Remote, IsToldFromAPathAndFromAName) {
  EXPECT_TRUE(parse_source("s3://bucket/run=1").is_remote);
  EXPECT_EQ(parse_source("s3://bucket/run=1").name, std::nullopt);
  EXPECT_EQ(parse_source("m=hf:org/bert").place, "hf:org/bert");
  EXPECT_FALSE(parse_source("models/s3://m").is_remote);
}

}  // namespace
}  // namespace portico
