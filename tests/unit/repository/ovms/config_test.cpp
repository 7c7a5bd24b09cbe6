#include <array>
#include <format>
#include <string>
#include <string_view>
#include <utility>

#include "repository/in_folder.h"
#include "repository/ovms/ovms.h"
#include "repository/read_source.h"
#include "support/results.h"

namespace portico::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Key;
using ::testing::Not;
using ::testing::Pair;
using ::testing::StartsWith;

struct OvmsConfig : InFolder {
  OvmsConfig() { touch({"m/1/any.onnx"}); }

  /// The keys are on line 2.
  static auto entry_with(std::string_view keys) -> ModelEntry {
    write("config.json",
          std::format("{}{}\n{}}}}}]}}", R"({"model_config_list": [{"config": {"name": "m", "base_path": "m")",
                      keys.empty() ? "" : ",", keys));
    return must(ovms::list_config("config.json")).at(0);
  }
  static auto spec_with(std::string_view keys) -> ModelSpec { return must(read_latest(entry_with(keys))); }
  static auto error_with(std::string_view keys) -> Error { return read_latest(entry_with(keys)).error(); }

  static auto error_in(std::string_view text) -> std::string {
    write("config.json", text);
    return message_of(ovms::list_config("config.json"));
  }
};

TEST_F(OvmsConfig, ReadsSizes) {
  EXPECT_EQ(spec_with(R"("batch_size": 4)").edits.batch_size, (SizeRange{4, 4}));
  EXPECT_EQ(spec_with(R"("batch_size": "1:8")").edits.batch_size, (SizeRange{1, 8}));
  EXPECT_EQ(spec_with(R"("batch_size": "-1")").edits.batch_size, SizeRange{});
  EXPECT_EQ(spec_with(R"("batch_size": 0)").edits, GraphEdits{.library_names = true});
  EXPECT_TRUE(spec_with(R"("batch_size": "auto")").edits.auto_batch_size);

  const ModelSpec spec = spec_with(R"x("batch_size": 2, "shape": {"a": "(1, -1, 2:5)", "b": "auto"})x");
  EXPECT_THAT(*spec.edits.ports.at("a").shape, ElementsAre(SizeRange{1, 1}, SizeRange{}, SizeRange{2, 5}));
  EXPECT_TRUE(spec.edits.ports.at("b").auto_shape);
  EXPECT_EQ(spec.edits.batch_size, std::nullopt);
  EXPECT_THAT(spec.notes, Contains("'batch_size' has no effect beside 'shape'"));
}

TEST_F(OvmsConfig, ReadsConversions) {
  const PortEdits expected{.layout = {{"NHWC", "NCHW"}},
                           .color = {{"BGR", "GRAY"}},
                           .type = {{DType::u8, DType::f32}},
                           .mean = {1, 2.5, 3},
                           .scale = {255}};
  for (const std::string mean : {"[1, 2.5, 3]", R"("[1,2.5,3]")", R"x("(1, 2.5, 3)")x"}) {
    const char* keys = R"("layout": "nhwc:nchw", "color_format": "GRAY:BGR", "precision": "uint8:fp32", "scale": 255)";
    EXPECT_THAT(spec_with(std::format(R"({}, "mean": {})", keys, mean)).edits.ports, ElementsAre(Pair("", expected)));
  }
}

TEST_F(OvmsConfig, TurnsStreamsIntoReplicas) {
  const auto counts = [](std::string_view keys) {
    const ModelSpec spec = spec_with(keys);
    EXPECT_THAT(spec.engine_properties, Not(Contains(Key("NUM_STREAMS"))));
    return std::pair{spec.replicas.value_or(0), spec.threads.value_or(0)};
  };
  EXPECT_THAT(counts(R"("nireq": 0)"), Pair(0, 0));
  EXPECT_THAT(counts(R"("nireq": 3)"), Pair(3, 0));
  EXPECT_THAT(counts(R"("nireq": 3, "plugin_config": {"NUM_STREAMS": 2, "INFERENCE_NUM_THREADS": "8"})"), Pair(2, 4));
  EXPECT_THAT(counts(R"("plugin_config": {"CPU_THROUGHPUT_STREAMS": "2"})"), Pair(2, 0));
  EXPECT_THAT(counts(R"("plugin_config": {"CPU_THROUGHPUT_STREAMS": "CPU_THROUGHPUT_AUTO"})"), Pair(0, 0));
  EXPECT_THAT(counts(R"("plugin_config": {"CPU_THREADS_NUM": 6})"), Pair(1, 6));
  EXPECT_THAT(counts(R"("plugin_config": {"PERFORMANCE_HINT": "LATENCY"})"), Pair(1, 0));
  EXPECT_THAT(spec_with(R"("target_device": "GPU", "plugin_config": {"NUM_STREAMS": 2, "X": true})").engine_properties,
              AllOf(Contains(Pair("NUM_STREAMS", "2")), Contains(Pair("X", "YES"))));
}

TEST_F(OvmsConfig, ReadsPropertiesByDevice) {
  const std::string keys = R"("plugin_config": {"DEVICE_PROPERTIES": {"CPU": {"NUM_STREAMS": 3}, "GPU": {"X": true}}})";
  EXPECT_EQ(spec_with(keys), spec_with(R"("plugin_config": {"NUM_STREAMS": 3})"));
  EXPECT_THAT(spec_with(keys + R"(, "target_device": "AUTO")").engine_properties,
              ElementsAre(Pair("DEVICE_PROPERTIES", "{CPU:{NUM_STREAMS:3},GPU:{X:YES}}")));
}

TEST_F(OvmsConfig, TakesEmptyTextAsUnset) {
  EXPECT_EQ(spec_with(R"("layout": "", "plugin_config": {"CACHE_DIR": ""})"), spec_with(""));
}

TEST_F(OvmsConfig, SaysWhenItDoesNotLowerPrecision) {
  EXPECT_EQ(spec_with("").notes.size(), __builtin_cpu_supports("avx512bf16") ? 1 : 0);
  EXPECT_THAT(spec_with(R"("plugin_config": {"INFERENCE_PRECISION_HINT": "f32"})").notes, IsEmpty());
  const ModelSpec lowered = spec_with(R"("plugin_config": {"INFERENCE_PRECISION_HINT": "bf16"})");
  EXPECT_EQ(lowered.precision, Precision::bf16);
  EXPECT_THAT(lowered.notes, IsEmpty());
}

TEST_F(OvmsConfig, NamesTheLineAndKeyOfABadValue) {
  for (const auto& [key, value] : std::to_array<std::pair<std::string, std::string>>({
           {"batch_size", R"("8:1")"},
           {"batch_size", "-2"},
           {"batch_size", "1.5"},
           {"shape", R"("1,3")"},
           {"shape", R"x("(1,,3)")x"},
           {"shape", "[1, 3]"},
           {"shape", R"x("(99999999999)")x"},
           {"layout", R"("NHWX")"},
           {"layout", R"("NHWC:")"},
           {"layout", R"("NNC")"},
           {"precision", R"("uint8")"},
           {"color_format", R"("RGB")"},
           {"mean", R"("nan")"},
           {"mean", "[]"},
           {"scale", R"("[1,0]")"},
           {"nireq", "100001"},
           {"plugin_config", "3"},
           {"model_version_policy", R"({"latest": {}})"},
           {"model_version_policy", R"({"specific": {"versions": [0]}})"},
           {"model_version_policy", R"({"all": {}, "latest": {"num_versions": 1}})"},
           {"bach_size", "1"},
       })) {
    const Error error = error_with(std::format(R"("{}": {})", key, value));
    EXPECT_EQ(error.code, Errc::invalid_argument);
    EXPECT_THAT(error.message, StartsWith("'config.json', line 2, key 'model_config_list.config." + key)) << value;
  }
  EXPECT_THAT(error_with(R"("bach_size": 1)").message, HasSubstr("the nearest is 'batch_size'"));
}

TEST_F(OvmsConfig, RefusesByNameWhatWouldChangeAnswers) {
  for (const auto& [keys, name] : std::to_array<std::pair<std::string_view, std::string>>({
           {R"("stateful": true)", "stateful models"},
           {R"("graph_path": "g.pbtxt")", "MediaPipe"},
           {R"("custom_loader_options": {"loader_name": "x"})", "custom loaders"},
           {R"("color_format": "BGR:NV12_2")", "planes"},
           {R"("precision": "int4:fp32")", "less than a byte"},
       })) {
    EXPECT_EQ(error_with(keys).code, Errc::unsupported);
    EXPECT_THAT(error_with(keys).message, HasSubstr(name));
  }
  EXPECT_EQ(spec_with(R"("stateful": false)"), spec_with(""));
  touch({"m/graph.pbtxt"});
  EXPECT_EQ(error_with("").code, Errc::unsupported);
}

TEST_F(OvmsConfig, NamesTheLineOfABrokenFile) {
  EXPECT_THAT(error_in(""), HasSubstr("line 1: the JSON ends early"));
  EXPECT_THAT(error_in("{\n\"model_config_list\": [\n"), HasSubstr("line 2: the JSON ends early"));
  EXPECT_THAT(error_in("{\n\"model_config_list\": [],\n}"), HasSubstr("line 3: not valid JSON at '}'"));
  EXPECT_THAT(error_in("{\"model_config_list\": []}\n\n}"), HasSubstr("line 3: text follows"));
  EXPECT_THAT(error_in("{\"a\": 1,\n\"a\": 2}"), HasSubstr("line 2: the key 'a' is also on line 1"));
  EXPECT_THAT(error_in(std::string(100, '[')), HasSubstr("too deep"));
  EXPECT_THAT(error_in("{}"), HasSubstr("'model_config_list' is missing"));
  EXPECT_THAT(error_in(R"({"model_config_list": [{"name": "m"}]})"), HasSubstr(R"(must be {"config")"));
  EXPECT_THAT(error_in(R"({"model_config_list": [{"config": {}}]})"), HasSubstr("'name' is missing"));
  EXPECT_EQ(error_in("\uFEFF{\r\n\t\"model_config_list\": []\r\n}\r\n\r\n"), "no error");
}

TEST_F(OvmsConfig, ClaimsOnlyItsOwnFilesAndBrokenOnes) {
  const auto claims = [](std::string_view text) {
    write("config.json", text);
    return ovms::is_config("config.json");
  };
  EXPECT_TRUE(claims(R"({"model_config_list": [)"));
  EXPECT_TRUE(claims(""));
  EXPECT_TRUE(claims("{}"));
  EXPECT_FALSE(claims(R"({"learner": {"gradient_booster": {}}, "version": [2, 0, 0]})"));
  EXPECT_FALSE(claims(R"({"model_type": "bert", "limit": Infinity})"));
  EXPECT_FALSE(ovms::is_config("m"));
}

TEST_F(OvmsConfig, SearchesFormatsInOrder) {
  touch({"m/1/a.tflite", "m/1/b.pb"});
  write("m/1/c.xml", "<net/>");
  EXPECT_EQ(spec_with("").file.path, "m/1/any.onnx");
  touch({"m/1/c.bin", "m/0/zero.onnx", "m/latest/other.onnx"});
  EXPECT_EQ(spec_with("").file, (ModelFile{"m/1/c.xml", Format::openvino_ir}));
  EXPECT_THAT(must(entry_with("").read_plan()).versions, ElementsAre(Key(1)));

  touch({"m/2/saved_model.pb", "m/2/fingerprint.pb"});
  EXPECT_EQ(spec_with("").file, (ModelFile{"m/2", Format::saved_model}));
  EXPECT_EQ(spec_with("").engine, "openvino");
}

TEST_F(OvmsConfig, ReadsTheMappingBesideTheModel) {
  write("m/1/mapping_config.json", R"({"inputs": {"x:0": "pixels"}, "outputs": {"y": "scores"}})");
  EXPECT_THAT(spec_with("").edits.input_names, ElementsAre(Pair("x:0", "pixels")));
  EXPECT_THAT(spec_with("").edits.output_names, ElementsAre(Pair("y", "scores")));
  write("m/1/mapping_config.json", "{\n\"input\": {}}");
  EXPECT_THAT(error_with("").message, StartsWith("'m/1/mapping_config.json', line 2, key 'input': unknown key"));
}

TEST_F(OvmsConfig, KeepsItsImageRulesBesideAHubsFiles) {
  const ModelSpec plain = spec_with("");
  write("m/1/preprocessor_config.json", R"({"image_processor_type": "ViTImageProcessor", "size": 8})");
  EXPECT_EQ(spec_with("").found_image, plain.found_image);
}

TEST_F(OvmsConfig, BlamesTheFlag) {
  const auto error = [](const std::string& flag, const std::string& value) {
    return message_of(ovms::entry_of_flags({{"model_name", "m"}, {"model_path", "m"}, {flag, value}}));
  };
  EXPECT_THAT(error("shape", "(1,x)"), StartsWith("--shape: expected"));
  EXPECT_THAT(error("plugin_config", "{'A': 1}"), StartsWith("--plugin_config: not valid JSON"));
  EXPECT_EQ(error("shape", R"({"x": "auto"})"), "no error");
}

}  // namespace
}  // namespace portico::testing
