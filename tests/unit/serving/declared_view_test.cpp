#include "serving/declared_view.h"

#include <string>
#include <string_view>
#include <vector>

#include "serving/served_toy.h"
#include "tensor/strings.h"

namespace portico {
namespace {

using testing::counting;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

class Declaring : public testing::ServedToy {
 protected:
  auto error_with(DeclaredInterface declared) -> std::string {
    spec.declared = std::move(declared);
    return load_error();
  }

  auto input() -> const TensorSpec& { return model().default_signature().inputs.front(); }
};

TEST_F(Declaring, WhatContradictsTheModelFailsTheLoadAndNamesBothSides) {
  toy.signature.inputs = {{"x", DType::f32, Shape{any_size, 4}}, {"b", DType::f32, Shape{2}}};
  const auto error_with_x = [&](DeclaredTensor x) { return error_with({.inputs = {std::move(x), {"b"}}}); };
  EXPECT_EQ(error_with_x({"x", DType::f32, Shape{3, any_size}}), "no error");
  EXPECT_EQ(error_with_x({"y"}), "the settings declare the input 'y', but the model's inputs are 'x', 'b'");
  EXPECT_EQ(error_with_x({"b"}), "the settings declare the input 'b' twice");
  EXPECT_EQ(error_with_x({"x", DType::i8}),
            "input 'x': the settings declare the data type INT8, but the model has FP32");
  EXPECT_EQ(error_with_x({"x", {}, Shape{1, 5}}),
            "input 'x': the settings declare the shape [1, 5], but the model has [-1, 4]");
  EXPECT_THAT(error_with_x({"x", {}, Shape{4}}), HasSubstr("shape [4], but the model has [-1, 4]"));
  EXPECT_THAT(error_with_x({"x", {}, Shape{5}, Shape{1, 5}}), HasSubstr("reshape it to [1, 5], but the model has"));
  EXPECT_THAT(error_with_x({"x", {}, Shape{5}, Shape{1, 4}}), HasSubstr("'x': the settings reshape [5] to [1, 4]"));
  EXPECT_THAT(error_with_x({"x", {}, Shape{4}, Shape{any_size, 4}}), HasSubstr("free dimensions"));
  EXPECT_THAT(error_with_x({.name = "x", .optional = true}), HasSubstr("optional, but the model needs it"));
  EXPECT_EQ(error_with({.inputs = {{"x"}}}),
            "the model needs the input 'b', FP32 [2], but the settings declare only 'x'");
  EXPECT_THAT(error_with({.outputs = {{"half"}}}), HasSubstr("output 'half', but the model's outputs are 'twice'"));
  EXPECT_THAT(error_with({.max_rows = 8}), HasSubstr("1 to 8 rows, but input 'b' has the shape [2]"));
}

TEST_F(Declaring, ClientsGetTheNarrowerOfEachSize) {
  toy.signature.inputs[0].set_ranges(std::vector<SizeRange>{{}, {3, 3}, {}, {2, 5}});
  spec.declared = {.inputs = {{"x", {}, Shape{any_size, any_size, 2, any_size}}}, .max_rows = 4};
  EXPECT_EQ(describe(input()), "FP32 [1:4, 3, 2, 2:5]");
  EXPECT_EQ(ask({4, 3, 2, 2}), "twice[4, 3, 2, 2]thrice[4, 3, 2, 2]");
  EXPECT_EQ(ask({4, 3, 1, 2}), "input 'x' has shape [4, 3, 1, 2], expected [1:4, 3, 2, 2:5]");
  EXPECT_THAT(ask({6, 2, 2}), HasSubstr("of rank 3"));
}

TEST_F(Declaring, RowsAreLimitedAndTheSameInEveryInput) {
  toy.signature.inputs.push_back({"b", DType::f32, Shape{any_size}});
  spec.declared.max_rows = 2;
  const auto with_rows = [&](std::int64_t x, std::int64_t b) {
    return ask({.inputs = {{"x", counting({x, 1})}, {"b", counting({b})}}});
  };
  EXPECT_EQ(with_rows(2, 2), "twice[2, 1]thrice[2, 1]");
  EXPECT_EQ(with_rows(3, 3), "input 'x' has 3 rows, expected a batch size from 1 to 2");
  EXPECT_THAT(with_rows(0, 0), HasSubstr("has 0 rows"));
  EXPECT_THAT(with_rows(2, 1), HasSubstr("input 'b' has a batch size of 1, but input 'x' of 2"));
}

TEST_F(Declaring, OneRowFitsAModelFixedAtOneAndStillShowsAsAnAxisOfRows) {
  toy.signature.inputs = {{"x", DType::f32, Shape{1, 2}}, {"weight", DType::f32, Shape{3}, true}};
  spec.declared.max_rows = 1;
  EXPECT_THAT(model().default_signature().inputs, SizeIs(1));
  EXPECT_EQ(input().shape, (Shape{any_size, 2}));
  EXPECT_EQ(ask({1, 2}), "twice[1, 2]thrice[1, 2]");
  EXPECT_THAT(ask({2, 2}), HasSubstr("from 1 to 1"));
}

TEST_F(Declaring, PicturesCountAsRowsAndAreReshapedLikeTensors) {
  take_pictures();
  toy.signature.inputs[0].shape = {any_size, 12};
  spec.declared = {.inputs = {{"x", {}, Shape{any_size, 2, 2, 3}, Shape{any_size, 12}}}, .max_rows = 2};
  const std::string file = picture();
  const auto with_pictures = [&](std::int64_t count) {
    return ask({.inputs = {{"x", make_string_tensor({count}, std::vector<std::string_view>(count, file))}}});
  };
  EXPECT_EQ(with_pictures(2), "twice[2, 1]thrice[2, 1]");
  EXPECT_EQ(toy.runs.back(), (Shape{2, 12}));
  EXPECT_THAT(with_pictures(3), HasSubstr("has 3 rows"));
}

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)  // Their `new` aborts instead of throwing.
TEST_F(Declaring, DecodingThatExhaustsMemoryFailsItsRequest) {
  constexpr std::size_t petabyte = 1UZ << 50;
  static ByteBudget boundless{2 * petabyte};
  limits.max_tensor_bytes = petabyte;
  toy.signature.inputs = {{"x", DType::u8, Shape{any_size, petabyte}}};
  handle = testing::must(
      load_model(spec, engine, {.queues = {workers, alarms, cores}, .budget = boundless, .limits = limits}));
  for (int round = 0; round < 3; ++round) {  // The budget would run out if a failure kept its share.
    EXPECT_THAT(ask({.inputs = {{"x", make_string_tensor({1}, std::vector<std::string_view>{"a"})}}}),
                HasSubstr("input 'x': there is not enough memory to decode it"));
  }
}
#endif

TEST_F(Declaring, TensorsLeftOutAreHidden) {
  toy.signature.inputs.push_back({"bias", DType::f32, Shape{1}, true});
  spec.declared = {.inputs = {{"x"}}, .outputs = {{"thrice"}}};
  EXPECT_EQ(ask({1, 2}), "thrice[1, 2]");
  EXPECT_THAT(last_response.outputs[0].tensor.values<float>(), ElementsAre(0, 3));
  EXPECT_THAT(ask({.inputs = {{"x", counting({1, 1})}}, .outputs = {{"twice"}}}), HasSubstr("no output 'twice'"));
  EXPECT_THAT(ask({.inputs = {{"x", counting({1, 1})}, {"bias", counting({1})}}}), HasSubstr("no input 'bias'"));
}

TEST_F(Declaring, ClientsSeeTheDeclaredOrderAndTheModelGetsItsOwn) {
  toy.signature.inputs.push_back({"b", DType::f32, Shape{any_size}});
  spec.declared = {.inputs = {{"b"}, {"x"}}, .outputs = {{"thrice"}, {"twice"}}};
  EXPECT_EQ(input().name, "b");
  EXPECT_EQ(ask({.inputs = {{"b", counting({5})}, {"x", counting({1, 2})}}}), "thrice[1, 2]twice[1, 2]");
}

TEST_F(Declaring, ReshapesKeepFreeSizesInOrderAndCopyNothing) {
  toy.signature.inputs[0].set_ranges(std::vector<SizeRange>{{}, {4, 4}, {0, 9}});
  toy.compute = [](const Tensor& x) -> Result<std::vector<Tensor>> { return std::vector{x, x}; };
  const Shape in_model{any_size, 4, any_size};
  spec.declared = {.inputs = {{"x", {}, Shape{any_size, any_size, 2, 2}, in_model}},
                   .outputs = {{"twice", {}, Shape{4, any_size, 1, any_size}, in_model}, {"thrice"}}};
  EXPECT_EQ(describe(input()), "FP32 [-1, 0:9, 2, 2]");

  const Tensor x = counting({3, 5, 2, 2});
  EXPECT_EQ(ask({.inputs = {{"x", x}}}), "twice[4, 3, 1, 5]thrice[3, 4, 5]");
  EXPECT_EQ(last_response.outputs[0].tensor.data.view.data(), x.data.view.data());
  EXPECT_EQ(ask({3, 0, 2, 2}), "twice[4, 3, 1, 0]thrice[3, 4, 0]");
}

TEST_F(Declaring, AnOutputThatDoesNotFitItsReshapeIsAnError) {
  spec.declared.outputs = {{"twice", {}, Shape{any_size, 2, 2}, Shape{any_size, 4}}};
  EXPECT_EQ(ask({2, 4}), "twice[2, 2, 2]");
  EXPECT_EQ(ask({2, 3}), "output 'twice' has shape [2, 3], but the settings reshape [-1, 4] to [-1, 2, 2]");
  handle = {};
  toy.signature.inputs[0].shape.reset();
  spec.declared.outputs = {{"twice", {}, Shape{any_size, any_size, 1}, Shape{any_size, any_size}}};
  EXPECT_THAT(ask(Shape{3}), HasSubstr("has shape [3]"));
}

TEST_F(Declaring, OnesStandForAScalar) {
  toy.signature = {.inputs = {{"x", DType::f32, Shape{}}}, .outputs = {{"twice", DType::f32, Shape{}}, {"thrice"}}};
  spec.declared = {.inputs = {{"x", {}, Shape{1}}}, .outputs = {{"twice", {}, Shape{1, 1}}}};
  EXPECT_EQ(ask(Shape{1}), "twice[1, 1]");
  EXPECT_THAT(toy.runs.back(), IsEmpty());
}

TEST_F(Declaring, SharedBatchesStayWithinTheDeclaredRows) {
  spec.batching.mode = BatchingSpec::Mode::declared;
  spec.declared = {.inputs = {{"x", {}, Shape{any_size}, Shape{any_size, 1}}}, .max_rows = 2};
  model();
  toy.runs.clear();
  for (int request = 0; request < 3; ++request) submit({.inputs = {{"x", counting({1})}}});
  workers.run_all();
  EXPECT_THAT(toy.runs, ElementsAre(Shape{2, 1}, Shape{1, 1}));
}

TEST_F(Declaring, LabelsMustFitTheDeclaredShapeUnlessAnyCountWillDo) {
  spec.declared.outputs = {{"twice", {}, Shape{any_size, 3}}};
  spec.outputs["twice"].labels = Labels{{"cat", "dog"}, "labels.txt"};
  EXPECT_THAT(load_error(), HasSubstr("has 2 labels, but output 'twice' is FP32 [-1, 3]"));
  spec.outputs["twice"].labels->any_count = true;
  EXPECT_THAT(model().default_signature().outputs[0].labels, ElementsAre("cat", "dog"));
}

}  // namespace
}  // namespace portico
