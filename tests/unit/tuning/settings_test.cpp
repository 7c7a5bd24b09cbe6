#include "tuning/settings.h"

#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>

#include <gmock/gmock.h>

#include "repository/in_folder.h"
#include "support/results.h"
#include "tuning/settings_edit.h"
#include "tuning/settings_writer.h"

namespace portico::tuning {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using testing::message_of;
using testing::must;

auto engine() -> Setting { return {{"engine"}, "openvino"}; }
auto batch_size() -> Setting { return {{"batching", "max_batch_size"}, "8"}; }
auto no_batching() -> Setting { return {{"batching"}, "off"}; }
auto shape(std::string input = "x") -> Setting { return {{"inputs", std::move(input), "shape"}, "[1, 4]"}; }

auto edited(const std::string& text, const Setting& setting) -> std::string {
  const auto result = with_settings(text, {setting});
  return result ? *result : result.error().message;
}

TEST(Settings, AChangeReplacesThoseAboveAndBelowIt) {
  EXPECT_EQ(merge({batch_size(), engine()}, {no_batching()}), (Settings{engine(), no_batching()}));
  EXPECT_EQ(describe_settings(merge({no_batching(), shape("y")}, {batch_size(), shape()})),
            "inputs.y.shape: [1, 4], batching.max_batch_size: 8, inputs.x.shape: [1, 4]");
}

TEST(SettingsEdit, FillsAFileWithNoKeys) {
  EXPECT_EQ(edited("", engine()), "engine: openvino\n");
  EXPECT_EQ(edited("\uFEFF", engine()), "\uFEFFengine: openvino\n");
  EXPECT_EQ(edited("# Mine", batch_size()), "# Mine\nbatching: {max_batch_size: 8}\n");
  EXPECT_EQ(edited("---\r\n...\r\n", engine()), "---\r\nengine: openvino\r\n...\r\n");
  EXPECT_EQ(edited("null\n", engine()), "engine: openvino\n");
  EXPECT_EQ(edited("{}\n", engine()), "{engine: openvino}\n");
}

TEST(SettingsEdit, ChangesNothingButTheValue) {
  EXPECT_EQ(edited("# a\nengine:   'onnxruntime'  # b\n\ndevice: cpu", engine()),
            "# a\nengine:   openvino  # b\n\ndevice: cpu");
  EXPECT_EQ(edited("\uFEFF\"engine\" :\u00A0x \r\n", engine()), "\uFEFF\"engine\" :\u00A0openvino \r\n");
  EXPECT_EQ(edited("engine: \"openvino\"\n", engine()), "engine: \"openvino\"\n");
  EXPECT_EQ(edited("batching: {max_delay: 1ms, max_batch_size: 32} # c\n", batch_size()),
            "batching: {max_delay: 1ms, max_batch_size: 8} # c\n");
  EXPECT_EQ(edited("batching:\n    max_batch_size: 32 # c\n    max_delay: 1ms\n", batch_size()),
            "batching:\n    max_batch_size: 8 # c\n    max_delay: 1ms\n");
  EXPECT_EQ(edited("batching: off\n", batch_size()), "batching: {max_batch_size: 8}\n");
}

TEST(SettingsEdit, AddsAKeyAfterItsSiblingsWithTheFilesLineEnding) {
  EXPECT_EQ(edited("device: cpu\r\n\r\n# End\r\n", engine()), "device: cpu\r\nengine: openvino\r\n\r\n# End\r\n");
  EXPECT_EQ(edited("device: cpu\r", engine()), "device: cpu\rengine: openvino\r");
  EXPECT_EQ(edited("  device: cpu", engine()), "  device: cpu\n  engine: openvino");
  EXPECT_EQ(edited("---\na:\n- 1\n- 2\n...\n", engine()), "---\na:\n- 1\n- 2\nengine: openvino\n...\n");
  EXPECT_EQ(edited("a: [\n  1,\n]\n", engine()), "a: [\n  1,\n]\nengine: openvino\n");
  EXPECT_EQ(edited("inputs:\n  x:\n    image: raw\n    # Why\n  y: {}\nb: 1\n", shape()),
            "inputs:\n  x:\n    image: raw\n    shape: [1, 4]\n    # Why\n  y: {}\nb: 1\n");
  EXPECT_EQ(edited("inputs: # None\nb: 1\n", shape()), "inputs: {x: {shape: [1, 4]}}  # None\nb: 1\n");
}

TEST(SettingsEdit, FindsItsWayThroughBracesAndQuotes) {
  EXPECT_EQ(edited("inputs: {y: {columns: ['a}', \"#\\\"\", it's]}, x: {image: raw}}\n", shape()),
            "inputs: {y: {columns: ['a}', \"#\\\"\", it's]}, x: {image: raw, shape: [1, 4]}}\n");
  EXPECT_EQ(edited("{\n  \"device\":\"cpu\", # }\n  \"engine\":\"x\"\n}\n", engine()),
            "{\n  \"device\":\"cpu\", # }\n  \"engine\":openvino\n}\n");
  EXPECT_EQ(edited("inputs:\n  pixels:0:\n    shape: auto\n", shape("pixels:0")),
            "inputs:\n  pixels:0:\n    shape: [1, 4]\n");
  EXPECT_EQ(edited("outputs:\n  engine: {}\n", engine()), "outputs:\n  engine: {}\nengine: openvino\n");
}

TEST(SettingsEdit, AnInputsNameStaysAName) {
  EXPECT_EQ(edited("", shape("a: b\n#\"")), "inputs: {\"a: b\\u000a#\\\"\": {shape: [1, 4]}}\n");
  EXPECT_EQ(edited("", shape("null")), "inputs: {\"null\": {shape: [1, 4]}}\n");
}

TEST(SettingsEdit, KeepsTheCommentsOfAValueThatGoes) {
  EXPECT_EQ(edited("batching: # a\n  # b\n  max_batch_size: 4 # c\n  max_delay: 1ms\n# d\ne: 1\n", no_batching()),
            "batching: off  # a\n  # b\n  # c\n# d\ne: 1\n");
  EXPECT_EQ(edited("inputs:\n  x:\n    shape:\n    - -1 # rows\n    - 4\n    image: raw\n", shape()),
            "inputs:\n  x:\n    shape: [1, 4]\n      # rows\n    image: raw\n");
  EXPECT_EQ(edited("batching: {max_batch_size: 4, # a\n  max_delay: 1ms} # b\n", no_batching()),
            "batching: off  # a\n  # b\n");
}

TEST(SettingsEdit, RefusesToChangeWhatAnAliasShares) {
  const std::string shared = "inputs:\n  x: &both\n    image: raw\n  y: *both\n";
  EXPECT_THAT(edited(shared, shape("x")), HasSubstr("'inputs.x.shape' cannot be set without changing something else"));
  EXPECT_THAT(edited(shared, shape("y")), HasSubstr("set it to [1, 4] by hand"));
  EXPECT_EQ(edited(shared, engine()), shared + "engine: openvino\n");
}

class SettingsWriter : public testing::InFolder {
 protected:
  static auto read(const fs::path& path) -> std::string {
    std::ifstream file{path, std::ios::binary};
    return {std::istreambuf_iterator<char>{file}, {}};
  }
};

TEST_F(SettingsWriter, NeedsAFileThatTheModelWouldReadAndThatCanBeWritten) {
  write("m/1/model.onnx", "");
  EXPECT_EQ(must(find_settings_file({.settings_path = "m/portico.yaml"})), "m/portico.yaml");
  EXPECT_THAT(message_of(find_settings_file({.settings_path = "gone/portico.yaml"})), HasSubstr("cannot write"));
  EXPECT_THAT(message_of(find_settings_file({.file = {"many/a.onnx"}})), HasSubstr("give it a folder of its own"));
}

TEST_F(SettingsWriter, ReplacesTheFileWholeAndKeepsLinksAndPermissions) {
  constexpr auto mode = fs::perms::owner_read | fs::perms::owner_write | fs::perms::group_read;
  write("real/settings", "device: cpu\n");
  fs::permissions("real/settings", mode);
  fs::create_symlink("real/settings", "portico.yaml");
  fs::create_hard_link("real/settings", "old");
  must(write_settings("portico.yaml", {engine()}));
  EXPECT_TRUE(fs::is_symlink("portico.yaml"));
  EXPECT_EQ(read("real/settings"), "device: cpu\nengine: openvino\n");
  EXPECT_EQ(read("old"), "device: cpu\n");
  EXPECT_EQ(fs::status("real/settings").permissions(), mode);
  EXPECT_EQ(std::ranges::distance(fs::directory_iterator{"real"}), 1);
}

TEST_F(SettingsWriter, LeavesAFileThatItCannotRead) {
  write("portico.yaml", "a: [\n");
  EXPECT_THAT(message_of(write_settings("portico.yaml", {engine()})), HasSubstr("'portico.yaml', line"));
  EXPECT_EQ(read("portico.yaml"), "a: [\n");
  EXPECT_THAT(message_of(write_settings("absent/portico.yaml", {engine()})), HasSubstr("No such file or directory"));
}

}  // namespace
}  // namespace portico::tuning
