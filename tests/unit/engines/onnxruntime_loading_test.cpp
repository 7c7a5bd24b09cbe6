// What ONNX Runtime makes of a model's load options, and of its files.

#include <filesystem>
#include <format>
#include <string>
#include <thread>

#include <gmock/gmock.h>

#include "backend/mapped_file.h"
#include "engines/loaded_model.h"

namespace portico::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::AnyOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

auto editing(const std::string& name, const PortEdits& port) -> LoadOptions {
  return {.edits = {.ports = {{name, port}}}};
}

auto shaping(const std::string& name, const std::vector<SizeRange>& shape) -> LoadOptions {
  return editing(name, {.shape = shape});
}

auto refuses(std::string_view setting) {
  return AllOf(HasSubstr(std::format("'{}'", setting)), HasSubstr("engine: openvino"));
}

auto thread_count() { return std::distance(fs::directory_iterator{"/proc/self/task"}, {}); }

struct OnnxRuntimeLoading : EngineTest {
  OnnxRuntimeLoading() : EngineTest{"onnxruntime"} {
    fs::remove_all(folder);
    fs::create_directories(folder);
  }

  /// A generated model with external weights, to be spoiled.
  auto copy_of(std::string_view name) const -> ModelFile {
    const fs::path original = generated(name).path;
    fs::copy(original, folder);
    fs::copy(weights_of({original}), folder);
    return {folder / original.filename()};
  }

  static auto weights_of(ModelFile file) -> fs::path { return file.path.replace_extension(".weights"); }

  fs::path folder = fs::path{MODEL_FOLDER} / "spoiled";
};

TEST_F(OnnxRuntimeLoading, StartsOneThreadFewerThanARunMayUse) {
  const Tensor ones = floats({1, 16}, std::vector<float>(16, 1));
  const auto alone = values_of(load("tiny").first_output({ones}));
  const auto before = thread_count();
  const auto model = load("tiny", {.threads = 3});
  EXPECT_EQ(thread_count(), before + 2);
  EXPECT_EQ(values_of(model.first_output({ones})), alone);
}

TEST_F(OnnxRuntimeLoading, NarrowsFreeDimensions) {
  const auto model = load("identity_FP32", shaping("x", {{1, 8}, {2, 2}}));
  EXPECT_THAT(model.inputs(), ElementsAre("x: FP32 [1:8, 2]"));
  EXPECT_THAT(values_of(model.first_output({floats({1, 2}, {3, 4})})), ElementsAre(3, 4));

  EXPECT_THAT(load("tiny", shaping("", {{}, {16, 16}})).inputs(), ElementsAre("x: FP32 [-1, 16]"));
  EXPECT_THAT(load("any_rank", shaping("x", {{}, {3, 3}})).inputs(), ElementsAre("x: FP32 [-1, 3]"));
  EXPECT_THAT(load("sum_and_difference", {.edits = {.batch_size = SizeRange{4, 4}}}).inputs(),
              ElementsAre("a: FP32 [4, 2]", "b: FP32 [4, 2]"));
  EXPECT_THAT(load("overridable", {.edits = {.batch_size = SizeRange{4, 4}}}).inputs(),
              ElementsAre("x: FP32 [4]", "scale?: FP32 [1]"));
}

TEST_F(OnnxRuntimeLoading, AFixedBatchSizeKeepsRequestsApart) {
  EXPECT_FALSE(load("tiny", {.edits = {.batch_size = SizeRange{4, 4}}}).network->facts().independent_rows);
}

TEST_F(OnnxRuntimeLoading, AutoLeavesFreeDimensionsFree) {
  const auto free = load("identity_FP32", editing("x", {.auto_shape = true}));
  EXPECT_THAT(free.inputs(), ElementsAre("x: FP32 [-1, -1]"));
  EXPECT_THAT(free.network->notes(), IsEmpty());
  EXPECT_THAT(load("tiny", editing("x", {.auto_shape = true})).network->notes(),
              ElementsAre(HasSubstr("'x' stays [-1, 16]")));
  EXPECT_THAT(load("tiny", {.edits = {.auto_batch_size = true}}).inputs(), ElementsAre("x: FP32 [-1, 16]"));
}

TEST_F(OnnxRuntimeLoading, RefusesToChangeTheGraph) {
  EXPECT_THAT(load_error("tiny", shaping("x", {{}, {8, 8}})),
              AllOf(refuses("shape"), HasSubstr("from [-1, 16] to [-1, 8]")));
  EXPECT_THAT(load_error("tiny", shaping("x", {{}, {}})), refuses("shape"));
  EXPECT_THAT(load_error("tiny", shaping("x", {{}})), refuses("shape"));
  EXPECT_THAT(load_error("fixed_shape", editing("x", {.auto_shape = true})), refuses("shape: auto"));
  EXPECT_THAT(load_error("fixed_shape", {.edits = {.batch_size = SizeRange{1, 2}}}), refuses("batch_size"));
  EXPECT_THAT(load_error("fixed_shape", {.edits = {.auto_batch_size = true}}), refuses("batch_size"));
  EXPECT_THAT(load_error("tiny", editing("y", {.layout = {{"CN", "NC"}}})), refuses("layout"));
  EXPECT_THAT(load_error("tiny", editing("x", {.color = {{"BGR", "RGB"}}})), refuses("color_format"));
  EXPECT_THAT(load_error("tiny", editing("x", {.type = {{DType::u8, DType::f32}}})), refuses("precision"));
  EXPECT_THAT(load_error("tiny", editing("x", {.mean = {1}})), refuses("mean"));
  EXPECT_THAT(load_error("tiny", editing("x", {.scale = {2}})), refuses("scale"));
  EXPECT_THAT(load_error("tiny", {.edits = {.output_names = {{"y", "scores"}}}}), refuses("mapping_config.json"));
}

TEST_F(OnnxRuntimeLoading, NamesTheInputsThatASettingCouldMean) {
  EXPECT_THAT(load_error("sum_and_difference", shaping("c", {{}})), AllOf(HasSubstr("'c'"), HasSubstr("'a', 'b'")));
  EXPECT_THAT(load_error("sum_and_difference", shaping("", {{}})), HasSubstr("which input"));
  EXPECT_THAT(load_error("tiny", shaping("y", {{}, {4, 4}})), HasSubstr("is an output"));
}

TEST_F(OnnxRuntimeLoading, NotesThePropertiesThatItIgnores) {
  EXPECT_THAT(load("tiny", {.properties = {{"NUM_STREAMS", "2"}}}).network->notes(),
              ElementsAre(HasSubstr("ignores 'NUM_STREAMS'")));
}

TEST_F(OnnxRuntimeLoading, NeverTakesTheCpuForAGpu) {
  for (const auto* device : {"cuda", "cuda:1"}) {
    EXPECT_THAT(load_error("tiny", {.device = device}), AllOf(HasSubstr("build --cuda"), HasSubstr("--device cpu")));
  }
  for (const auto* device : {"GPU", "cuda:", "cuda:-1", "cuda0"}) {
    EXPECT_THAT(load_error("tiny", {.device = device}), HasSubstr("has no device"));
  }
}

TEST_F(OnnxRuntimeLoading, NoLongerNeedsItsFiles) {
  const Tensor ones = floats({1, 512}, std::vector<float>(512, 1));
  for (const auto& [name, last] : {std::pair{"external_weights", 512}, {"nested_external_weights", 1 + 4 * 511}}) {
    const ModelFile file = copy_of(name);
    const LoadedModel model{*engine, file};
    EXPECT_THAT(contents_of("/proc/self/maps"), Not(HasSubstr(folder.native())));

    std::fstream{weights_of(file)} << std::string(fs::file_size(weights_of(file)), '\0');
    EXPECT_EQ(values_of(model.first_output({ones})).back(), last) << name;
    fs::resize_file(weights_of(file), 0);
    fs::resize_file(file.path, 0);
    EXPECT_EQ(values_of(model.first_output({ones})).back(), last) << name;
  }
}

TEST_F(OnnxRuntimeLoading, MeasuresWeightsOfNoStatedLength) {
  const ModelFile file = copy_of("unmeasured_external_weights");
  ASSERT_THAT(contents_of(file.path), AllOf(HasSubstr("offset"), Not(HasSubstr("length"))));

  const Tensor ones = floats({1, 512}, std::vector<float>(512, 1));
  EXPECT_EQ(values_of(LoadedModel{*engine, file}.first_output({ones})).back(), 1 + 4 * 511);
  fs::resize_file(weights_of(file), fs::file_size(weights_of(file)) - 1);
  EXPECT_THAT(message_of(engine->load(file, {})), HasSubstr(".weights' ends before"));
}

TEST_F(OnnxRuntimeLoading, ExplainsMissingWeights) {
  for (const auto* name : {"external_weights", "nested_external_weights"}) {
    const ModelFile file = copy_of(name);
    fs::resize_file(weights_of(file), fs::file_size(weights_of(file)) - 1);
    EXPECT_THAT(message_of(engine->load(file, {})), HasSubstr(".weights' ends before"));
    fs::remove(weights_of(file));
    EXPECT_THAT(message_of(engine->load(file, {})), AllOf(HasSubstr("external weights"), HasSubstr("No such file")));
  }
}

TEST_F(OnnxRuntimeLoading, ReadsNoWeightsFromOutsideTheFolder) {
  const std::string_view location = "external_weights.weights";
  for (const std::string_view start : {"../", "/"}) {
    std::string contents = contents_of(generated("external_weights").path);
    contents.replace(contents.find(location), start.size(), start);
    EXPECT_THAT(message_of(engine->load(written("straying.onnx", contents, Format::onnx), {})),
                HasSubstr("not within the model's folder"));
  }
}

TEST_F(OnnxRuntimeLoading, SurvivesAFileThatIsCutShortAsItIsRead) {
  constexpr std::size_t size = 1UZ << 20;
  const fs::path path = folder / "model.onnx";
  std::ofstream{path} << std::string(size, 'x');
  const SharedBytes before = must(map_file(path));

  const std::jthread writer{[&](const std::stop_token& stop) {
    for (bool whole = false; !stop.stop_requested(); whole = !whole) fs::resize_file(path, whole ? size : 0);
  }};
  for (int round = 0; round < 200; ++round) {
    EXPECT_THAT(message_of(engine->load({path}, {})), AnyOf(HasSubstr("changed while"), HasSubstr("not an ONNX")));
  }
  EXPECT_EQ(as_text(before.view).find_first_not_of('x'), std::string_view::npos);
}

TEST_F(OnnxRuntimeLoading, OutputsOutliveTheEngine) {
  const Tensor ones = floats({1, 512}, std::vector<float>(512, 1));
  const Tensor sums = load("external_weights").first_output({ones});
  const Tensor weight = must(load("free_weight_as_output").run({floats({2}, {1, 2})})).at(1);
  engine.reset();
  EXPECT_EQ(values_of(sums).back(), 512);
  EXPECT_THAT(values_of(weight), ElementsAre(5, 6));
}

}  // namespace
}  // namespace portico::testing
