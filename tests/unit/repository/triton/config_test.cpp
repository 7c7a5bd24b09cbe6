#include <chrono>
#include <filesystem>
#include <format>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

#include "repository/triton/configured.h"
#include "schemas/model_config.pb.h"

namespace portico::testing {
namespace {

using namespace std::literals;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Key;
using Mode = BatchingSpec::Mode;
using Cases = std::vector<std::pair<std::string, std::string>>;

class TritonConfig : public Configured {
 protected:
  TritonConfig() { touch({"m/1/model.onnx"}); }

  static auto wire_of(std::string_view config) -> inference::ModelConfig {
    inference::ModelConfig wire;
    EXPECT_TRUE(wire.ParseFromString(spec_of(config).wire_config));
    return wire;
  }
};

TEST_F(TritonConfig, PutsTheAxisOfRowsBeforeEveryShape) {
  const DeclaredInterface declared = spec_of(R"(
    max_batch_size: 8
    input [ { name: "a" data_type: TYPE_STRING dims: [ 2, -1, 6 ] reshape { shape: [ 2, -1, 2, 3 ] } optional: true } ]
    output { name: "b" data_type: TYPE_BF16 dims: 1 reshape {} })")
                                         .declared;
  EXPECT_EQ(declared, (DeclaredInterface{{{"a", DType::bytes, Shape{-1, 2, -1, 6}, Shape{-1, 2, -1, 2, 3}, true}},
                                         {{"b", DType::bf16, Shape{-1, 1}, Shape{-1}}},
                                         8,
                                         {.rows = Completion::Rows::no, .pads_scalars = true},
                                         "m/config.pbtxt"}));
}

TEST_F(TritonConfig, TakesDimsAsWholeWithoutAMaxBatchSize) {
  EXPECT_EQ(spec_of(R"(input { name: "a" data_type: TYPE_BOOL dims: [ 3, 4 ] })").declared.inputs,
            (std::vector<DeclaredTensor>{{"a", DType::boolean, Shape{3, 4}}}));
}

TEST_F(TritonConfig, ReadsAFileAsWindowsSavesIt) {
  EXPECT_EQ(spec_of("\uFEFF# 模型\r\nmax_batch_size : 4,\r\ninput { name: 'a' optional: True }\r\n"),
            spec_of(R"(max_batch_size: 4 input [ { name: "a" optional: true } ])"));
}

TEST_F(TritonConfig, NamesTheLineAndRemedyOfAMistake) {
  const Cases cases{
      {"\nmax_batchsize: 4", "line 2: Message type 'inference.ModelConfig' has no field named 'max_batchsize'"},
      {"input { dim: 4 }", "its fields are name, data_type, format, dims,"},
      {"input { data_type: FP32 }", "write one of TYPE_INVALID, TYPE_BOOL,"},
      {"instance_group { kind: GPU }", "write one of KIND_AUTO, KIND_GPU,"},
      {"name: “m”", "with straight quotes"},
      {"name: 'm'\nname: 'm'", "keep one of them"},
      {"input [ {\nname: 'a'\n]", "line 3: Expected identifier, got: ]; check the brackets"},
      {R"(input { name: "\xff" })", "not UTF-8"},
      {"\n\nname: 'other'", "line 3: name: expected the folder's name, 'm', got 'other'"},
      {"max_batch_size: -1", "line 1: max_batch_size: expected"},
      {"input [\n{ name: 'a' },\n{ name: 'b'\ndims: [ 0 ] } ]", "line 4: input[1].dims: expected sizes of at least 1"},
      {"input [\n{ name: 'a' },\n{ dims: 1 } ]", "line 3: input[1].name: it is missing"},
      {"output { name: 'a' }\noutput { name: 'a' }", "line 2: output[1].name: 'a' is listed twice"},
      {"input { name: 'a' data_type: 99 }", "input[0].data_type: expected a type"},
      {"input { name: 'a' dims: [ 4294967296, 4294967296 ] }", "too many elements"},
      {"input { name: 'a' dims: [ 2, -1, 3 ] reshape { shape: [ 3, -1, 2 ] } }", "cannot hold the dims [2, -1, 3]"},
      {"input { name: 'a' reshape { shape: 1 } }", "input[0].dims: there are none"},
      {"input { name: 'a' format: FORMAT_NCHW dims: [ 1, 3, 8, 8 ] }", "a picture has 3 dims"},
      {"output { name: 'a' label_filename: 'absent' }", "label_filename: cannot read 'm/absent'"},
      {"output { name: 'a' label_filename: '../labels' }", "expected a path within 'm'"},
      {"default_model_filename: '/model.onnx' backend: 'onnxruntime'", "expected a path within 'm/1'"},
      {"version_policy { latest {} }", "write num_versions: 1"},
      {"version_policy { specific {} }", "it lists no version"},
      {"max_batch_size: 4 dynamic_batching { preferred_batch_size: 8 }", "from 1 to the max_batch_size, 4, got 8"},
      {"dynamic_batching { priority_levels: 2 }", "default_priority_level: expected a level from 1"},
      {"dynamic_batching { priority_levels: 2 default_priority_level: 1\npriority_queue_policy { key: 1 }\n"
       "priority_queue_policy { key: 3 } }",
       "line 3: dynamic_batching.priority_queue_policy['3']: expected a level"},
      {"instance_group { count: 100000 }", "instance_group[0].count: expected at most 1024"},
      {"parameters [ { key: 'z' },\n{ key: 'intra_op_thread_count' value { string_value: 'many' } } ]",
       "line 2: parameters['intra_op_thread_count']: expected a number of threads"},
  };
  for (const auto& [config, phrase] : cases) {
    EXPECT_THAT(problem_of(config), AllOf(HasSubstr("'m/config.pbtxt'"), HasSubstr(phrase))) << config;
  }
}

TEST_F(TritonConfig, RefusesAHugeFile) {
  EXPECT_THAT(problem_of(std::string(2 << 20, ' ')), HasSubstr("over the limit of 1 MiB"));
}

TEST_F(TritonConfig, RefusesByNameWhatWouldChangeAnswers) {
  const Cases cases{
      {"name: 'wrong' sequence_batching {}", "sequence batching"},
      {"backend: 'onnxruntime' model_transaction_policy { decoupled: true }", "decoupled"},
      {"model_repository_agents { agents { name: 'checksum' } }", "agents"},
      {"model_operations { op_library_filename: 'ops.so' }", "custom operator"},
      {"batch_input {}", "batch inputs"},
      {"batch_output {}", "batch outputs"},
      {"backend: 'openvino' input { name: 'a' }\ninput { allow_ragged_batch: true }",
       "line 2: input[1].allow_ragged_batch"},
      {"output { is_shape_tensor: true }", "shape tensors"},
      {"input { is_non_linear_format_io: true }", "non-linear"},
      {"instance_group { passive: true }", "all passive"},
      {"runtime: 'model.py' backend: 'onnxruntime'", "custom backends"},
  };
  for (const auto& [config, phrase] : cases) EXPECT_THAT(refusal_of(config), HasSubstr(phrase)) << config;
}

TEST_F(TritonConfig, LetsOnlyAPythonModelStream) {
  EXPECT_EQ(read("model_transaction_policy { decoupled: true }").error().code, Errc::unsupported);
  touch({"m/1/model.py"});
  EXPECT_TRUE(spec_of("backend: 'python' model_transaction_policy { decoupled: true }").declared.streams);
}

TEST_F(TritonConfig, SaysNothingOfSettingsThatAreOff) {
  EXPECT_THAT(spec_of(R"(model_transaction_policy { decoupled: false } response_cache {} model_operations {}
                         runtime: "libtriton_onnxruntime.so" backend: "onnxruntime")")
                  .notes,
              IsEmpty());
}

TEST_F(TritonConfig, NotesOnceWhatOnlyTunesSpeed) {
  const Cases cases{
      {"response_cache { enable: true }", "response_cache.enable"},
      {"metric_tags { key: 'a' }", "metric_tags"},
      {"model_metrics {}", "model_metrics"},
      {"cc_model_filenames { key: '7.5' }", "cc_model_filenames"},
      {"optimization { graph { level: 1 } }", "optimization.graph"},
      {"optimization { cuda { graphs: true } }", "optimization.cuda"},
      {"instance_group { rate_limiter { priority: 2 } }", "instance_group[0].rate_limiter"},
      {"parameters { key: 'execution_mode' }", "parameters['execution_mode']"},
      {"model_warmup { name: 'a' }", "model_warmup[0]"},
      {"dynamic_batching { default_priority_level: 1 }", "dynamic_batching.default_priority_level"},
  };
  for (const auto& [config, name] : cases) {
    EXPECT_THAT(spec_of(config).notes, ElementsAre(HasSubstr(name + " has no effect"))) << config;
  }
}

TEST_F(TritonConfig, DeclaresRowsIndependentOnlyWithDynamicBatchingAndAMaxBatchSize) {
  EXPECT_EQ(spec_of("max_batch_size: 8").batching, (BatchingSpec{Mode::automatic, 8}));
  EXPECT_EQ(spec_of("dynamic_batching {}").batching, BatchingSpec{});
  EXPECT_EQ(spec_of("dynamic_batching { max_queue_delay_microseconds: 5 }").batching,
            (BatchingSpec{Mode::automatic, 4, 5us}));
  EXPECT_EQ(spec_of("max_batch_size: 1 dynamic_batching {}").batching.mode, Mode::off);
  EXPECT_EQ(spec_of(R"(max_batch_size: 8
                       dynamic_batching { preferred_batch_size: [ 4, 2 ] max_queue_delay_microseconds: 100 })")
                .batching,
            (BatchingSpec{Mode::declared, 8, 100us, {2, 4}}));
}

TEST_F(TritonConfig, ReadsTheQueuesRules) {
  const QueueSpec queue = spec_of(R"(dynamic_batching {
    priority_levels: 3 default_priority_level: 2
    default_queue_policy { max_queue_size: 5 default_timeout_microseconds: 18446744073709551615 }
    priority_queue_policy { key: 1 value { timeout_action: DELAY default_timeout_microseconds: 7 } } })")
                              .queue;
  EXPECT_EQ(queue, (QueueSpec{3, 2, {5, std::chrono::years{1}}, {{1, {0, 7us, true}}}}));
}

TEST_F(TritonConfig, RunsOnOneDeviceWithTheInstancesCountedThere) {
  EXPECT_EQ(spec_of("instance_group { kind: KIND_CPU }").replicas, std::nullopt);
  const ModelSpec cpu = spec_of("instance_group [ { count: 2 }, { kind: KIND_CPU } ]");
  EXPECT_EQ(cpu.device, "cpu");
  EXPECT_EQ(cpu.replicas, 3);
  EXPECT_THAT(cpu.notes, IsEmpty());

  const ModelSpec gpu = spec_of("instance_group [ { count: 4 }, { count: 2 kind: KIND_GPU gpus: [ 1, 2 ] } ]");
  EXPECT_EQ(gpu.device, "cuda:1");
  EXPECT_EQ(gpu.replicas, 2);
  EXPECT_THAT(gpu.notes, ElementsAre(HasSubstr("instance_group[0] has"), HasSubstr("instance_group[1].gpus[1] has")));
}

TEST_F(TritonConfig, ReadsWarmUps) {
  write("m/warmup/numbers", "abcdefgh and more");
  write("m/warmup/words", "\2\0\0\0hi"sv);
  const auto warm_ups = spec_of(R"(max_batch_size: 4 model_warmup { name: "first" batch_size: 3 count: 2 inputs [
    { key: "a" value { data_type: TYPE_INT32 dims: 2 input_data_file: "numbers" } },
    { key: "b" value { data_type: TYPE_STRING dims: 1 input_data_file: "words" } },
    { key: "c" value { data_type: TYPE_FP32 dims: 5 random_data: true } } ] })")
                            .warm_ups;
  const WarmUp expected{"first",
                        {{"a", {DType::i32, {3, 2}, false, "abcdefgh"}},
                         {"b", {DType::bytes, {3, 1}, false, "\2\0\0\0hi"s}},
                         {"c", {DType::f32, {3, 5}, true}}},
                        2};
  EXPECT_EQ(warm_ups, std::vector{expected});
  EXPECT_THAT(triton::entry_of_folder("m").watched, ::testing::Contains("m/warmup/words"));
}

TEST_F(TritonConfig, ChecksWarmUps) {
  write("m/warmup/short", "abc");
  const Cases cases{
      {"data_type: TYPE_FP32 dims: 2 input_data_file: 'short'", "has 3 bytes, but 2 FP32 values need 8"},
      {"data_type: TYPE_STRING dims: 1 input_data_file: 'short'", "input_data_file: 'm/warmup/short'"},
      {"data_type: TYPE_FP32 dims: 2 input_data_file: '../config.pbtxt'", "expected a path within 'm/warmup'"},
      {"data_type: TYPE_FP32 dims: -1 zero_data: true", "inputs['a'].dims"},
      {"data_type: TYPE_FP32 dims: 1", "it has no data"},
      {"dims: 1 zero_data: true", "data_type: expected a type"},
  };
  for (const auto& [input, phrase] : cases) {
    const auto config = std::format("model_warmup {{ batch_size: 1 inputs {{ key: 'a' value {{ {} }} }} }}", input);
    EXPECT_THAT(problem_of(config), HasSubstr(phrase)) << input;
  }
  EXPECT_THAT(problem_of("max_batch_size: 2 model_warmup { batch_size: 3 }"), HasSubstr("at most the max_batch_size"));
}

TEST_F(TritonConfig, TakesOnlyTheLabelsThatItNames) {
  write("m/labels.txt", "\uFEFFcat\r\ndog\r\n");
  EXPECT_EQ(spec_of("").found_labels, std::nullopt);
  EXPECT_EQ(spec_of("output { name: 'y' label_filename: 'labels.txt' }").outputs.at("y").labels,
            (Labels{{"cat", "dog"}, "m/labels.txt", true}));
}

TEST_F(TritonConfig, TakesOnlyPlainNumbersAsVersions) {
  touch({"m/0/model.onnx", "m/02/model.onnx", "m/10/model.onnx", "m/v3/model.onnx", "m/-4/model.onnx", "m/5"});
  EXPECT_THAT(spec_of("version_policy { specific { versions: [ 0, 10 ] } }").notes,
              ElementsAre(HasSubstr("'m/02' is not a version")));
  const ModelPlan plan = must(triton::entry_of_folder("m").read_plan());
  EXPECT_THAT(plan.versions, ElementsAre(Key(0), Key(1), Key(10)));
  EXPECT_EQ(plan.policy, (VersionPolicy{.kind = VersionPolicy::Kind::listed, .numbers = {0, 10}}));
}

TEST_F(TritonConfig, PrefersTheNamedConfigWhereThereIsOne) {
  write("m/configs/large.pbtxt", "max_batch_size: 32");
  EXPECT_EQ(must(read("max_batch_size: 2", {.config_name = "large"})).declared.max_rows, 32);
  EXPECT_EQ(must(read("max_batch_size: 2", {.config_name = "other"})).declared.max_rows, 2);
}

TEST_F(TritonConfig, NeedsNoConfigUnlessAutoCompletionIsOff) {
  touch({"m/config.pbtxt.txt"});
  EXPECT_THAT(must(read_latest(triton::entry_of_folder("m"))).notes, ElementsAre(HasSubstr("rename it")));

  const triton::Options strict{.auto_complete = false};
  EXPECT_THAT(message_of(triton::entry_of_folder("m", strict).read_plan()), HasSubstr("'m/config.pbtxt' is missing"));
  EXPECT_THAT(message_of(read("", strict)), HasSubstr("input: there is none, and auto-completion is off"));
  EXPECT_THAT(message_of(read("input { name: 'a' dims: 1 }", strict)), HasSubstr("input[0].data_type"));
}

TEST_F(TritonConfig, LetsPorticoYamlOutrankIt) {
  write("m/portico.yaml", "device: cpu\nversions: {serve: all}\ninputs: {x: {image: unit}}");
  constexpr std::string_view config = "instance_group { kind: KIND_GPU }";
  EXPECT_EQ(spec_of(config).device, "cpu");
  EXPECT_TRUE(spec_of(config).inputs.at("x").image);
  EXPECT_TRUE(wire_of(config).version_policy().has_all());
}

TEST_F(TritonConfig, FillsInTheDefaultsThatClientsSee) {
  inference::ModelConfig wire = wire_of("max_batch_size: 8 dynamic_batching {}");
  EXPECT_EQ(wire.name(), "m");
  EXPECT_EQ(wire.backend(), "onnxruntime");
  EXPECT_EQ(wire.platform(), "onnxruntime_onnx");
  EXPECT_EQ(wire.default_model_filename(), "model.onnx");
  EXPECT_EQ(wire.version_policy().latest().num_versions(), 1);
  EXPECT_THAT(wire.dynamic_batching().preferred_batch_size(), ElementsAre(8));
  ASSERT_EQ(wire.instance_group_size(), 1);
  EXPECT_EQ(wire.instance_group(0).kind(), inference::ModelInstanceGroup::KIND_CPU);
}

TEST_F(TritonConfig, GivesAnEqualSpecWhateverTheOrderOfAMap) {
  std::string forwards;
  std::string backwards;
  for (const int key : std::views::iota(0, 50)) {
    const auto line = std::format("parameters {{ key: '{}' }}\n", key);
    forwards += line;
    backwards.insert(0, line);
  }
  EXPECT_EQ(spec_of(forwards), spec_of(backwards));
}

TEST_F(TritonConfig, ListsEveryFolderOfARepository) {
  touch({"empty/README", "notes.txt", ".git/HEAD"});
  const auto entries = must(triton::open_repositories({"."}).list());
  EXPECT_THAT(std::vector(std::from_range, entries | std::views::transform(&ModelEntry::name)),
              ElementsAre("empty", "m"));

  write("m/config.pbtxt", "");
  EXPECT_THAT(message_of(triton::open_repositories({"m"}).list()), HasSubstr("give the folder that holds it"));
  EXPECT_THAT(triton::open_repositories({"m", "s3://bucket/models"}).remotes(), ElementsAre("s3://bucket/models"));
}

}  // namespace
}  // namespace portico::testing
