#include <filesystem>
#include <format>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "repository/triton/configured.h"

namespace portico::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using Cases = std::vector<std::pair<std::string, std::string>>;

auto parameter(std::string_view key, std::string_view value) -> std::string {
  return std::format(" parameters {{ key: '{}' value {{ string_value: '{}' }} }}", key, value);
}

auto accelerator(std::string_view device, std::string_view name, const Cases& parameters = {}) -> std::string {
  std::string text = std::format("{}_execution_accelerator {{ name: '{}'", device, name);
  for (const auto& [key, value] : parameters) {
    text += std::format(" parameters {{ key: '{}' value: '{}' }}", key, value);
  }
  return text + " }\n";
}

auto optimization(std::string_view accelerators) -> std::string {
  return std::format(" optimization {{ execution_accelerators {{ {} }} }}", accelerators);
}

using TritonBackend = Configured;

TEST_F(TritonBackend, FindsEachBackendsFile) {
  const std::vector<std::tuple<std::string, std::string, ModelFile, std::string>> cases{
      {"", "model.onnx", {"m/1/model.onnx", Format::onnx}, "onnxruntime_onnx"},
      {"", "model.onnx/model.onnx", {"m/1/model.onnx/model.onnx", Format::onnx}, "onnxruntime_onnx"},
      {"backend: 'onnxruntime' default_model_filename: 'net'", "net", {"m/1/net", Format::onnx}, "onnxruntime_onnx"},
      {"", "model.xml", {"m/1/model.xml", Format::openvino_ir}, "openvino"},
      {"backend: 'openvino' default_model_filename: 'a.tflite'",
       "a.tflite",
       {"m/1/a.tflite", Format::tflite},
       "openvino"},
      {"backend: 'tensorflow'", "model.graphdef", {"m/1/model.graphdef", Format::frozen_graph}, "tensorflow_graphdef"},
      {"platform: 'tensorflow_savedmodel'",
       "model.savedmodel/saved_model.pb",
       {"m/1/model.savedmodel", Format::saved_model},
       "tensorflow_savedmodel"},
      {"backend: 'fastdeploy'", "model.pdmodel", {"m/1/model.pdmodel", Format::paddle}, "fastdeploy"},
  };
  for (const auto& [config, name, file, platform] : cases) {
    std::filesystem::remove_all("m");
    touch({"m/1/" + name, "m/1/model.bin", "m/1/model.pdiparams"});
    const ModelSpec spec = spec_of(config);
    EXPECT_EQ(spec.file, file) << name;
    EXPECT_EQ(spec.platform, platform) << name;
  }
}

TEST_F(TritonBackend, SaysWhereTheFileShouldBe) {
  touch({"m/1/resnet.onnx"});
  EXPECT_THAT(problem_of(""), AllOf(HasSubstr("'m/1' holds none of"), HasSubstr("default_model_filename")));
  EXPECT_THAT(problem_of("backend: 'onnxruntime'"),
              AllOf(HasSubstr("'m/1/model.onnx'"), HasSubstr("default_model_filename")));
  EXPECT_THAT(problem_of("default_model_filename: 'resnet.onnx'"), HasSubstr("add a line such as platform"));
  EXPECT_THAT(problem_of("backend: 'fastdeploy'"), HasSubstr("model.pdmodel and model.pdiparams"));
  EXPECT_THAT(problem_of("backend: 'onnxruntime' platform: 'tensorrt_plan'"), HasSubstr("does not go with"));
}

TEST_F(TritonBackend, RefusesTheOthersByName) {
  touch({"m/1/model.plan"});
  EXPECT_EQ(read("").error().code, Errc::unsupported);
  const Cases cases{
      {"platform: 'tensorrt_plan'", "platform: Portico does not support the backend 'tensorrt'; serve the ONNX file"},
      {"platform: 'torch_aoti'", "TorchScript"},
      {"backend: 'dali'", "the backend 'dali'"},
      {"platform: 'caffe2_netdef'", "the platform 'caffe2_netdef'"},
      {"backend: 'openvino'" + parameter("CPU_EXTENSION_PATH", "ops.so"), "custom operator libraries"},
      {"platform: 'tensorflow_savedmodel'" + parameter("TF_SIGNATURE_DEF", "other"), "'serving_default'"},
  };
  for (const auto& [config, phrase] : cases) EXPECT_THAT(refusal_of(config), HasSubstr(phrase)) << config;
}

TEST_F(TritonBackend, ReadsOnnxRuntimesSettings) {
  touch({"m/1/model.onnx"});
  EXPECT_EQ(spec_of(parameter("intra_op_thread_count", "3")).threads, 3);
  EXPECT_EQ(spec_of(parameter("intra_op_thread_count", "0")).threads, std::nullopt);
  EXPECT_EQ(spec_of(optimization(accelerator("cpu", "openvino"))).preferred_engine, "openvino");
  EXPECT_THAT(spec_of(optimization(accelerator("gpu", "tensorrt"))).notes, ElementsAre(HasSubstr("'tensorrt'")));
}

TEST_F(TritonBackend, ReadsOpenVinosSettings) {
  touch({"m/1/model.xml", "m/1/model.bin"});
  const std::string config = "max_batch_size: 4 instance_group { count: 2 } input { name: 'x' dims: [ 3, -1 ] }";
  const ModelSpec spec = spec_of(config + parameter("HINT_BF16", "YES") + parameter("TARGET_DEVICE", "NPU") +
                                 parameter("INFERENCE_NUM_THREADS", "8"));
  EXPECT_EQ(spec.edits, (GraphEdits{.library_names = true, .batch_size = SizeRange{1, 4}}));
  EXPECT_EQ(spec.precision, Precision::bf16);
  EXPECT_EQ(spec.device, "NPU");
  EXPECT_EQ(spec.threads, 4);

  const PortEdits reshaped{.shape = std::vector<SizeRange>{{1, 4}, {3, 3}, {}}};
  EXPECT_EQ(spec_of(config + parameter("RESHAPE_IO_LAYERS", "YES")).edits,
            (GraphEdits{.library_names = true, .ports = {{"x", reshaped}}}));
}

class FastDeploy : public Configured {
 protected:
  FastDeploy() { touch({"m/1/model.pdmodel", "m/1/model.pdiparams"}); }

  static auto with(std::string_view accelerators) -> std::string {
    return "backend: 'fastdeploy' max_batch_size: 4 instance_group { count: 2 } input { name: 'x' dims: [ 3, -1 ] }" +
           optimization(accelerators);
  }

  static auto shape(std::string_view entry, const std::string& sizes) -> std::string {
    return accelerator("gpu", entry, {{"x", sizes}});
  }
};

TEST_F(FastDeploy, PrefersOnnxWhateverTheConfigNames) {
  touch({"m/1/model.onnx", "m/1/other.pdmodel"});
  const ModelSpec spec = spec_of("backend: 'fastdeploy' default_model_filename: 'other.pdmodel'");
  EXPECT_EQ(spec.file.path, "m/1/model.onnx");
  EXPECT_THAT(spec.notes, ElementsAre("default_model_filename has no effect here"));
}

TEST_F(FastDeploy, TakesTheLastEngineNamed) {
  touch({"m/1/model.onnx"});
  EXPECT_EQ(spec_of(with(accelerator("cpu", "openvino"))).preferred_engine, "openvino");
  EXPECT_EQ(spec_of(with(accelerator("gpu", "onnxruntime") + accelerator("cpu", "openvino"))).engine, "onnxruntime");
  EXPECT_THAT(problem_of(with(accelerator("cpu", "tensorrt"))), HasSubstr("expected paddle, onnxruntime or openvino"));
}

TEST_F(FastDeploy, NotesEachHintOnce) {
  for (const std::string& hint : {accelerator("cpu", "paddle") + accelerator("gpu", "paddle"),
                                  accelerator("gpu", "tensorrt"), accelerator("cpu", "onnxruntime")}) {
    const ModelSpec spec = spec_of(with(hint));
    EXPECT_EQ(spec.engine, "");
    EXPECT_THAT(spec.notes, ElementsAre(HasSubstr("is only a hint")));
  }
}

TEST_F(FastDeploy, SharesOpenVinosThreadsAmongInstances) {
  const auto threads_of = [](std::string_view device, std::string_view engine, const std::string& count) {
    return spec_of(with(accelerator(device, engine, {{"cpu_threads", count}}))).threads;
  };
  EXPECT_EQ(threads_of("cpu", "paddle", "6"), 6);
  EXPECT_EQ(threads_of("cpu", "openvino", "6"), 3);
  EXPECT_EQ(threads_of("cpu", "", "-1"), std::nullopt);
  EXPECT_EQ(threads_of("gpu", "paddle", "6"), std::nullopt);
}

TEST_F(FastDeploy, RefusesEncryptionWithoutShowingTheKey) {
  EXPECT_THAT(refusal_of(with(accelerator("cpu", "paddle", {{"encryption_key", "hunter2"}}))),
              AllOf(HasSubstr("encrypted models"), Not(HasSubstr("hunter2"))));
}

TEST_F(FastDeploy, WarmsUpWithTheOptimalShape) {
  const ModelSpec spec =
      spec_of(with(shape("min_shape", "1 3 8") + shape("opt_shape", " 16  3 32 ") + shape("max_shape", "16 3 64")));
  const WarmUp expected{.name = "opt_shape", .inputs = {{"x", {.shape = {4, 3, 32}}}}, .must_succeed = false};
  EXPECT_EQ(spec.warm_ups, std::vector{expected});
  EXPECT_THAT(spec.notes, IsEmpty());
  EXPECT_THAT(spec_of(with(accelerator("gpu", "opt_shape", {{"inner", "1 2"}}))).notes,
              ElementsAre(HasSubstr("'inner' have no effect")));
}

TEST_F(FastDeploy, ChecksShapes) {
  const Cases cases{
      {shape("opt_shape", "1,3,8"), "expected sizes with spaces between them"},
      {shape("opt_shape", "-1 3 8"), "expected sizes with spaces between them"},
      {shape("opt_shape", ""), "expected sizes with spaces between them"},
      {shape("opt_shape", "3 8"), "expected the input's whole shape, [-1, 3, -1], got [3, 8]"},
      {shape("max_shape", "1 4 8"), "expected the input's whole shape"},
      {shape("min_shape", "1 3 9") + shape("max_shape", "4 3 8"), "line 2: optimization.execution_accelerators."},
  };
  for (const auto& [shapes, phrase] : cases) EXPECT_THAT(problem_of(with(shapes)), HasSubstr(phrase)) << shapes;
}

}  // namespace
}  // namespace portico::testing
