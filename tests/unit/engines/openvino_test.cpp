#include <format>
#include <string>
#include <string_view>
#include <vector>

#include <gmock/gmock.h>
#include <simdjson.h>

#include "base/log.h"
#include "engines/loaded_model.h"
#include "engines/openvino/tflite_signature.h"

namespace portico::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::UnorderedElementsAre;

auto exported(std::string_view name, Format format) -> ModelFile {
  return committed(std::format("tests/models/exported/{}", name), format);
}

auto matrix_of(simdjson::dom::array rows) -> Tensor {
  std::vector<float> values;
  for (const simdjson::dom::array row : rows) {
    for (const double value : row) values.push_back(static_cast<float>(value));
  }
  const auto height = static_cast<std::int64_t>(rows.size());
  return floats({height, std::ssize(values) / height}, values);
}

auto replaced(std::string text, std::string_view before, std::string_view after) -> std::string {
  for (auto at = text.find(before); at != std::string::npos; at = text.find(before, at + after.size())) {
    text.replace(at, before.size(), after);
  }
  return text;
}

struct OpenVino : EngineTest {
  OpenVino() : EngineTest{"openvino"} {
    logged.clear();
    log::set_writer([](log::Level, std::string_view line) { logged += line; });
  }
  ~OpenVino() override { log::set_writer(nullptr); }

  /// Compares, by name, with what the exporting framework computed. Each name in the model ends in `suffix`.
  void expect_results(const ModelFile& file, std::string_view results, const std::string& suffix = "") const {
    const LoadedModel model{*engine, file};
    EXPECT_THAT(model.inputs(),
                UnorderedElementsAre("zebra" + suffix + ": FP32 [-1, 3]", "apple" + suffix + ": FP32 [-1, 3]"));
    EXPECT_EQ(message_of(model.network->facts().independent_rows), "no error");
    EXPECT_TRUE(model.network->facts().predictable_cost);

    simdjson::dom::parser parser;
    const simdjson::dom::element recorded = parser.load(exported(results, {}).path.native());
    const auto recorded_for = [&](std::string_view side, std::string_view name) {
      return matrix_of(recorded[side][name.substr(0, name.size() - suffix.size())]);
    };
    const Signature& signature = model.network->signature();
    const auto outputs = must(model.run(
        {recorded_for("inputs", signature.inputs[0].name), recorded_for("inputs", signature.inputs[1].name)}));
    ASSERT_EQ(outputs.size(), 2);
    for (std::size_t index = 0; index < outputs.size(); ++index) {
      const Tensor expected = recorded_for("outputs", signature.outputs[index].name);
      EXPECT_EQ(outputs[index].shape, expected.shape);
      EXPECT_THAT(values_of(outputs[index]), ::testing::Pointwise(::testing::FloatNear(1e-5), values_of(expected)));
    }
  }

  static inline std::string logged;
};

TEST_F(OpenVino, RunsASavedModel) { expect_results(exported("saved_model", Format::saved_model), "tensorflow.json"); }
TEST_F(OpenVino, RunsAFrozenGraph) {
  expect_results(exported("frozen.pb", Format::frozen_graph), "tensorflow.json", ":0");
}
TEST_F(OpenVino, RunsTflite) { expect_results(exported("model.tflite", Format::tflite), "tflite.json"); }
TEST_F(OpenVino, RunsItsOwnFormat) { expect_results(exported("model.xml", Format::openvino_ir), "tensorflow.json"); }
TEST_F(OpenVino, RunsPaddle) { expect_results(exported("model.pdmodel", Format::paddle), "paddle.json"); }

TEST_F(OpenVino, KeepsNoStateBetweenRuns) {
  const LoadedModel model{*engine, exported("running_total.xml", Format::openvino_ir)};
  EXPECT_THAT(values_of(model.first_output({floats({1}, {5})})), ElementsAre(5));
  EXPECT_THAT(values_of(model.first_output({floats({1}, {2})})), ElementsAre(2));
}

TEST_F(OpenVino, RunsTheFirstTfliteSignatureWhereNoneIsTheDefault) {
  const LoadedModel model{*engine, exported("two_signatures.tflite", Format::tflite)};
  EXPECT_THAT(model.inputs(), ElementsAre("number: FP32 [-1]"));
  EXPECT_THAT(model.outputs(), ElementsAre("half: FP32 [-1]"));
  EXPECT_THAT(values_of(model.first_output({floats({2}, {3, 4})})), ElementsAre(1.5, 2));
}

TEST_F(OpenVino, ReadsADamagedSignatureTableWithinBounds) {
  const auto whole = contents_of(exported("model.tflite", {}).path);
  int refused = 0;
  for (std::size_t at = 0; at < whole.size(); ++at) {
    std::string damaged = whole;
    damaged[at] = '\xff';
    refused += vino::read_tflite_signature(as_bytes(damaged)) ? 0 : 1;
    (void)vino::read_tflite_signature(as_bytes(whole.substr(0, at)));
  }
  EXPECT_GT(refused, 50);
  EXPECT_THAT(message_of(vino::read_tflite_signature(as_bytes(whole).first(200))), HasSubstr("cut short"));
}

TEST_F(OpenVino, RefusesFilesThatAreCutShort) {
  (void)written("cut.bin", contents_of(exported("model.bin", {}).path), {});
  (void)written("cut.pdiparams", contents_of(exported("model.pdiparams", {}).path), {});
  for (const auto& file : {exported("model.tflite", Format::tflite), exported("frozen.pb", Format::frozen_graph),
                           exported("model.xml", Format::openvino_ir), exported("model.pdmodel", Format::paddle)}) {
    const auto whole = contents_of(file.path);
    for (const std::size_t size : {whole.size() / 2, whole.size() - 20}) {
      const auto cut = written("cut" + file.path.extension().native(), whole.substr(0, size), file.format);
      EXPECT_FALSE(engine->load(cut, {})) << file.path << size;
    }
  }
}

TEST_F(OpenVino, ShowsAndEnforcesTheBoundsOfAnAxis) {
  (void)written("bounded.bin", contents_of(exported("model.bin", {}).path), {});
  const auto xml = replaced(contents_of(exported("model.xml", {}).path), R"(shape="?,3")", R"(shape="1..2,3")");
  const LoadedModel model{*engine, written("bounded.xml", xml, Format::openvino_ir)};
  EXPECT_THAT(model.inputs(), ElementsAre("apple: FP32 [1:2, 3]", "zebra: FP32 [1:2, 3]"));
  EXPECT_THAT(message_of(model.network->facts().independent_rows), HasSubstr("bounds"));

  const Tensor three = floats({3, 3}, std::vector<float>(9));
  EXPECT_EQ(message_of(model.run({three, three})), "input 'apple' has shape [3, 3], expected [1..2,3]");
}

TEST_F(OpenVino, RefusesInputsThatItWouldNarrow) {
  const auto model = load("integer_product");
  EXPECT_THAT(logged, HasSubstr("computes integers as INT32"));
  const Tensor ones = integers({2}, {1, 1});
  EXPECT_THAT(values_of<std::int64_t>(model.first_output({integers({2}, {INT32_MIN, INT32_MAX}), ones})),
              ElementsAre(INT32_MIN, INT32_MAX));
  EXPECT_THAT(message_of(model.run({ones, integers({2}, {0, 1L << 31})})),
              AllOf(HasSubstr("input 'b' holds 2147483648 at element 1"), HasSubstr("--engine onnxruntime")));
  EXPECT_FALSE(load("identity_UINT32").run({tensor_of<std::uint32_t>(DType::u32, {1, 1}, {1U << 31})}));
  EXPECT_FALSE(load("identity_UINT64").run({tensor_of<std::uint64_t>(DType::u64, {1, 1}, {1UL << 63})}));

  const Tensor huge = tensor_of<double>(DType::f64, {1}, {1e300});
  EXPECT_THAT(message_of(load("double_sum").run({huge, huge})), HasSubstr("beyond the FP32"));
  EXPECT_THAT(logged, HasSubstr("computes FP64 as FP32"));
}

TEST_F(OpenVino, RefusesConstantsThatItWouldNarrow) {
  EXPECT_THAT(load_error("large_constant"), HasSubstr("constant beyond the INT32"));
}

TEST_F(OpenVino, DoesNotWarnOfIndices) {
  EXPECT_THAT(values_of(load("lookup").first_output({integers({1}, {2})})), ElementsAre(30));
  EXPECT_EQ(logged, "");
}

TEST_F(OpenVino, LowersPrecisionOnRequest) {
  const auto model = load("fine_weights", {.precision = Precision::bf16});
  const float result = values_of(model.first_output({floats({4, 64}, std::vector<float>(256, 1))})).at(0);
  if (!__builtin_cpu_supports("avx512bf16")) GTEST_SKIP() << "this CPU has no BF16 instructions";
  EXPECT_EQ(result, 1);
}

TEST_F(OpenVino, ExplainsWhatItCannotLoad) {
  EXPECT_THAT(load_error("any_rank"), HasSubstr("needs the rank of input 'x'"));
  EXPECT_THAT(load_error("first_string"), HasSubstr("operator 'Slice' on strings"));
  EXPECT_THAT(load_error("crop_by_padding"), HasSubstr("operator 'Pad'"));
  EXPECT_THAT(load_error("iris"), HasSubstr("--engine onnxruntime"));
  EXPECT_THAT(load_error("tiny", {.device = "abacus"}), AllOf(HasSubstr("'abacus'"), HasSubstr("--device cpu")));
}

TEST_F(OpenVino, ReportsAFailedRunWhateverItsThreads) {
  for (const LoadOptions& options : {LoadOptions{.threads = 2}, LoadOptions{.concurrency = 2, .threads = 2},
                                     LoadOptions{.properties = {{"NUM_STREAMS", "1"}}},
                                     LoadOptions{.properties = {{"PERFORMANCE_HINT", "LATENCY"}}}}) {
    const auto model = load("broadcast", options);
    const Tensor two = floats({2}, {1, 2});
    EXPECT_THAT(values_of(model.first_output({two, two})), ElementsAre(2, 4));
    EXPECT_FALSE(model.run({two, floats({3}, {1, 2, 3})}));
    EXPECT_THAT(values_of(model.first_output({two, floats({1}, {5})})), ElementsAre(6, 7));
  }
}

TEST_F(OpenVino, ExaminesTheGraphAsEdited) {
  const auto rows_stay_apart = [&](std::string_view name, const GraphEdits& edits) {
    return load(name, {.edits = edits}).network->facts().independent_rows.has_value();
  };
  EXPECT_TRUE(rows_stay_apart("fixed_shape", {.batch_size = SizeRange{}}));
  EXPECT_TRUE(rows_stay_apart("fixed_shape", {.auto_batch_size = true}));
  EXPECT_FALSE(rows_stay_apart("tiny", {.batch_size = SizeRange{4, 4}}));
  EXPECT_FALSE(rows_stay_apart("tiny", {.batch_size = SizeRange{1, 4}}));
  EXPECT_FALSE(rows_stay_apart("tiny", {.ports = {{"y", {.layout = {{"CN", "NC"}}}}}}));
  EXPECT_FALSE(rows_stay_apart("rescale_by_maximum", {.auto_batch_size = true}));
}

TEST_F(OpenVino, TakesAMissingRankFromTheSettings) {
  const auto model = load("any_rank", {.edits = {.ports = {{"x", {.shape = {{SizeRange{}, SizeRange{1, 3}}}}}}}});
  EXPECT_THAT(model.inputs(), ElementsAre("x: FP32 [-1, 1:3]"));
  EXPECT_THAT(values_of(model.first_output({floats({1, 2}, {1, 2})})), ElementsAre(-1, -2));
}

TEST_F(OpenVino, NamesATensorAsTheLibraryDoesOnRequest) {
  (void)written("aliased.bin", contents_of(exported("model.bin", {}).path), {});
  const auto xml = replaced(contents_of(exported("model.xml", {}).path), R"(names="zebra)", R"(names="7,zebra)");
  const ModelFile file = written("aliased.xml", xml, Format::openvino_ir);
  EXPECT_EQ(must(engine->load(file, {}))->signature().inputs[1].name, "zebra");
  EXPECT_EQ(must(engine->load(file, {.edits = {.library_names = true}}))->signature().inputs[1].name, "7");
}

}  // namespace
}  // namespace portico::testing
