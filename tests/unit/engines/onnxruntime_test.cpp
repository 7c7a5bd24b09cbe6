#include <cmath>
#include <cstdint>
#include <string_view>

#include <gmock/gmock.h>

#include "engines/loaded_model.h"
#include "tensor/strings.h"

namespace portico::testing {
namespace {

using namespace std::literals;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::FloatNear;
using ::testing::HasSubstr;
using ::testing::Not;

struct OnnxRuntime : EngineTest {
  OnnxRuntime() : EngineTest{"onnxruntime"} {}
};

TEST_F(OnnxRuntime, TellsAnUnknownRankFromAScalar) {
  const auto model = load("any_rank");
  EXPECT_THAT(model.inputs(), ElementsAre("x: FP32 of any shape"));
  EXPECT_EQ(model.first_output({floats({1, 1, 2}, {1, 2})}).shape, (Shape{1, 1, 2}));
  EXPECT_EQ(model.first_output({floats({}, {1})}).shape, Shape{});
}

TEST_F(OnnxRuntime, ComputesAtFullWidth) {
  const Tensor product = load("integer_product").first_output({integers({1}, {1L << 40}), integers({1}, {3})});
  EXPECT_THAT(values_of<std::int64_t>(product), ElementsAre(3L << 40));
}

TEST_F(OnnxRuntime, RefusesIntegerDivisionsThatWouldTrap) {
  const auto quotient = load("integer_quotient");
  EXPECT_THAT(message_of(quotient.run({integers({2}, {7, 7}), integers({2}, {1, 0})})), HasSubstr("integer by zero"));
  EXPECT_THAT(message_of(quotient.run({integers({1}, {INT64_MIN}), integers({1}, {-1})})), HasSubstr("by -1"));
  EXPECT_THAT(values_of<std::int64_t>(
                  quotient.first_output({integers({3}, {7, INT64_MIN, 5}), integers({3}, {-1, 1L << 32, 2})})),
              ElementsAre(-7, INT32_MIN, 2));

  const auto remainder = load("remainder_by_length");
  const Tensor seven = tensor_of<std::int32_t>(DType::i32, {1}, {7});
  EXPECT_THAT(message_of(remainder.run({seven, floats({0}, {})})), HasSubstr("integer by zero"));
  EXPECT_THAT(values_of<std::int32_t>(remainder.first_output({seven, floats({2}, {0, 0})})), ElementsAre(1));

  EXPECT_THAT(values_of(load("real_quotient").first_output({floats({1}, {1}), floats({1}, {0})})),
              ElementsAre(INFINITY));
}

TEST_F(OnnxRuntime, ServesAClassifiersProbabilitiesAsAMatrix) {
  const auto model = load("iris");
  EXPECT_THAT(model.outputs(), ElementsAre("output_label: INT64 [-1]", "output_probability: FP32 [-1, 3]"));
  EXPECT_THAT(model.network->signature().outputs[1].labels, ElementsAre("0", "1", "2"));

  const auto outputs = must(model.run({floats({2, 4}, {5.1, 3.5, 1.4, 0.2, 6.3, 3.3, 6.0, 2.5})}));
  EXPECT_THAT(values_of<std::int64_t>(outputs[0]), ElementsAre(0, 2));
  EXPECT_EQ(outputs[1].shape, (Shape{2, 3}));
  EXPECT_THAT(values_of(outputs[1]), ::testing::Pointwise(FloatNear(0.01), {0.98, 0.02, 0.0, 0.0, 0.0, 1.0}));
}

TEST_F(OnnxRuntime, KeepsAClassifiersClassNames) {
  const auto model = load("iris_named");
  EXPECT_THAT(model.network->signature().outputs[1].labels, ElementsAre("setosa", "versicolor", "virginica"));
  EXPECT_THAT(strings_of(model.first_output({floats({1, 4}, {6.3, 3.3, 6.0, 2.5})})), ElementsAre("virginica"));
}

TEST_F(OnnxRuntime, KeepsTheClassNamesOfAClassifierWithNoZipMap) {
  const auto model = load("iris_unzipped");
  EXPECT_THAT(model.network->signature().outputs[0].labels, ElementsAre());
  EXPECT_THAT(model.network->signature().outputs[1].labels, ElementsAre("setosa", "versicolor", "virginica"));
}

TEST_F(OnnxRuntime, FindsTheExternalWeightsOfAClassifier) {
  const Tensor ones = floats({1, 512}, std::vector<float>(512, 1));
  EXPECT_THAT(values_of(load("zipped_with_external_weights").first_output({ones})), ElementsAre(512, 512));
}

TEST_F(OnnxRuntime, AnOptionalInputMayBeLeftOut) {
  const auto model = load("optional");
  EXPECT_THAT(model.inputs(), ElementsAre("x: FP32 [-1]", "bias?: FP32 [-1]"));
  EXPECT_THAT(values_of(model.first_output({floats({1}, {3}), floats({1}, {10})})), ElementsAre(13));
  EXPECT_THAT(values_of(model.first_output({floats({1}, {3})})), ElementsAre(3));
}

TEST_F(OnnxRuntime, AnOverriddenWeightLastsForOneRun) {
  const auto model = load("overridable");
  EXPECT_THAT(model.inputs(), ElementsAre("x: FP32 [-1]", "scale?: FP32 [1]"));
  EXPECT_THAT(values_of(model.first_output({floats({1}, {3}), floats({1}, {10})})), ElementsAre(30));
  EXPECT_THAT(values_of(model.first_output({floats({1}, {3})})), ElementsAre(6));
}

TEST_F(OnnxRuntime, AnOptionalOutputWithNoValueIsAnError) {
  const auto model = load("optional_output");
  EXPECT_THAT(values_of(model.first_output({floats({2}, {1, 2})})), ElementsAre(1, 2));
  EXPECT_THAT(message_of(model.run({})), HasSubstr("optional output 'y' no value"));
}

TEST_F(OnnxRuntime, AnswersDespiteAWronglyDeclaredOutputShape) {
  const auto model = load("wrong_output_shape");
  EXPECT_THAT(values_of(model.first_output({floats({1}, {1})})), ElementsAre(-1));
  EXPECT_THAT(values_of(model.first_output({floats({3}, {1, 2, 3})})), ElementsAre(-1, -2, -3));
  EXPECT_THAT(values_of(model.first_output({floats({2}, {4, 5})})), ElementsAre(-4, -5));
}

TEST_F(OnnxRuntime, RefusesOrLeavesOutSequences) {
  EXPECT_THAT(load_error("sequence_input"), HasSubstr("input 'xs' is a sequence"));
  EXPECT_THAT(load_error("sequence_output"), HasSubstr("output 'xs' is a sequence"));
  const auto model = load("sequence_and_tensor");
  EXPECT_THAT(model.outputs(), ElementsAre("y: FP32 [2]"));
  EXPECT_THAT(values_of(model.first_output({floats({2}, {1, 2})})), ElementsAre(-1, -2));
}

TEST_F(OnnxRuntime, ExplainsWhatItCannotLoad) {
  EXPECT_THAT(load_error("from_the_future"),
              AllOf(HasSubstr("IR version: 99"), HasSubstr("older"), Not(HasSubstr("::"))));
  EXPECT_THAT(load_error("tiny", {.precision = Precision::bf16}), HasSubstr("--engine openvino"));
}

TEST_F(OnnxRuntime, BlamesTheInputsInPlainWords) {
  const auto refusal = [&](std::string_view name, const std::vector<Tensor>& inputs) {
    const auto outputs = load(name).run(inputs);
    EXPECT_TRUE(!outputs && outputs.error().code == Errc::invalid_argument);
    return message_of(outputs);
  };
  EXPECT_EQ(refusal("lookup", {integers({1}, {7})}),
            "the model's Gather operator cannot take these inputs: indices element out of data bounds, idx=7 must be "
            "within the inclusive range [-3,2]");
  EXPECT_EQ(refusal("broadcast", {floats({2}, {1, 2}), floats({3}, {1, 2, 3})}),
            "the model's Add operator cannot take these inputs: Attempting to broadcast an axis by a dimension other "
            "than 1. 2 by 3");
  EXPECT_THAT(refusal("reshape", {floats({2}, {1, 2}), integers({2}, {3, 3})}),
              HasSubstr("inputs: The input tensor cannot be reshaped"));
  EXPECT_THAT(refusal("parse_numbers", {make_string_tensor({1}, std::array{"\xff"sv})}), HasSubstr("Cast operator"));
}

}  // namespace
}  // namespace portico::testing
