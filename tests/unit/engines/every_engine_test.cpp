#include <algorithm>
#include <array>
#include <format>
#include <string_view>
#include <thread>
#include <vector>

#include <gmock/gmock.h>
#include <simdjson.h>

#include "backend/class_names.h"
#include "engines/loaded_model.h"
#include "tensor/strings.h"

namespace portico::testing {
namespace {

using namespace std::literals;
using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::ElementsAreArray;
using ::testing::HasSubstr;
using ::testing::Not;

struct EveryEngine : EveryEngineTest {};
INSTANTIATE_TEST_SUITE_P(, EveryEngine, engine_names(), name_of_engine);

TEST_P(EveryEngine, ReadsTheExampleDigit) {
  const LoadedModel model{*engine, committed("examples/digits/model.onnx", Format::onnx)};
  EXPECT_THAT(model.inputs(), ElementsAre("pixels: FP32 [-1, 1, 8, 8]"));
  EXPECT_THAT(model.outputs(), ElementsAre("probabilities: FP32 [-1, 10]"));
  EXPECT_EQ(message_of(model.network->facts().independent_rows), "no error");
  EXPECT_TRUE(model.network->facts().predictable_cost);

  simdjson::dom::parser parser;
  std::vector<float> pixels;
  for (const double pixel : parser.load(SOURCE_FOLDER "/examples/digits/seven.json").at_pointer("/inputs/0/data")) {
    pixels.push_back(static_cast<float>(pixel));
  }
  EXPECT_GT(values_of(model.first_output({floats({1, 1, 8, 8}, pixels)})).at(7), 0.9);
}

TEST_P(EveryEngine, LabelsClassScoresFromUltralyticsMetadata) {
  const auto model = load("named_classes");
  const auto& outputs = model.network->signature().outputs;
  EXPECT_THAT(outputs.at(index_of(outputs, "y").value()).labels,
              ElementsAre("traffic light", "jack-o'-lantern", R"(a "b", 2: 'c'\x)", "caf\u00e9\u00a0a\u200b"));
  EXPECT_THAT(outputs.at(index_of(outputs, "boxes").value()).labels, ElementsAre());
}

TEST(ClassNames, AreNotTakenFromOtherText) {
  for (const auto* text :
       {"", "{}", "cat", "{0: 'a'", "{0: 'a", "{0: 'a\\", "{1: 'a'}", "{0: 'a', 2: 'b'}", "{0: a}"}) {
    EXPECT_THAT(parse_class_names(text), ElementsAre()) << text;
  }
}

TEST_P(EveryEngine, CarriesEveryFixedWidthType) {
  for (const DTypeRow& row : dtypes) {
    if (row.type == DType::bytes) continue;
    const Tensor input = visit_fixed_width(row.type, [&]<class T>(std::type_identity<T>) {
      return make_tensor<T>(row.type, {1, 3}, std::array{T(1), T(0), T(100)});
    });
    const auto model = load(std::format("identity_{}", row.name));
    EXPECT_THAT(model.inputs(), ElementsAre(std::format("x: {} [-1, -1]", row.name)));
    const Tensor output = model.first_output({input});
    EXPECT_EQ(output.type, row.type) << row.name;
    EXPECT_EQ(as_text(output.data.view), as_text(input.data.view)) << row.name;
  }
}

TEST_P(EveryEngine, CarriesAnyBytesInStrings) {
  const std::array elements{"a\0b"sv, ""sv, "\xff\xfe"sv, "a string too long to be stored inline"sv};
  const auto model = load("identity_BYTES");
  const Tensor output = model.first_output({make_string_tensor({2, 2}, elements)});
  EXPECT_EQ(output.shape, (Shape{2, 2}));
  EXPECT_THAT(strings_of(output), ElementsAreArray(elements));
  EXPECT_EQ(model.first_output({make_string_tensor({0, 2}, {})}).shape, (Shape{0, 2}));
}

TEST_P(EveryEngine, TakesScalars) {
  const auto model = load("scalar");
  EXPECT_THAT(model.inputs(), ElementsAre("x: FP32 []"));
  const Tensor output = model.first_output({floats({}, {3})});
  EXPECT_EQ(output.shape, Shape{});
  EXPECT_THAT(values_of(output), ElementsAre(-3));
}

TEST_P(EveryEngine, TakesAndGivesEmptyTensors) {
  EXPECT_EQ(load("tiny").first_output({Tensor{DType::f32, {0, 16}}}).shape, (Shape{0, 4}));
  EXPECT_EQ(load("identity_FP32").first_output({Tensor{DType::f32, {3, 0}}}).shape, (Shape{3, 0}));

  const auto model = load("positives");
  EXPECT_EQ(model.first_output({floats({2}, {-1, -2})}).shape, Shape{0});
  EXPECT_THAT(values_of(model.first_output({floats({3}, {1, -2, 3})})), ElementsAre(1, 3));
}

TEST_P(EveryEngine, GivesTheWantedOutputsInTheirOrder) {
  const auto model = load("sum_and_difference");
  const std::vector inputs{floats({1, 2}, {5, 7}), floats({1, 2}, {1, 2})};
  const auto both = must(model.run(inputs, {1, 0}));
  EXPECT_THAT(values_of(both.at(0)), ElementsAre(4, 5));
  EXPECT_THAT(values_of(both.at(1)), ElementsAre(6, 9));
  EXPECT_EQ(must(model.run(inputs, {1})).size(), 1);
}

TEST_P(EveryEngine, OutputsOutliveLaterRunsAndTheModel) {
  for (const auto* name : {"fixed_shape", "identity_FP32"}) {
    Tensor first;
    std::vector<float> expected;
    {
      const auto model = load(name);
      first = model.first_output({floats({2, 2}, {1, 2, 3, 4})});
      expected = values_of(first);
      EXPECT_NE(values_of(model.first_output({floats({2, 2}, {5, 6, 7, 8})})), expected);
    }
    EXPECT_EQ(values_of(first), expected);
  }
}

TEST_P(EveryEngine, AnOutputNeverBorrowsAnInput) {
  const auto model = load("input_as_output");
  const Tensor first = floats({2}, {1, 2});
  const auto outputs = must(model.run({first}));
  EXPECT_NE(outputs[0].data.view.data(), first.data.view.data());

  EXPECT_THAT(values_of(model.first_output({floats({2}, {3, 4})})), ElementsAre(3, 4));
  EXPECT_THAT(values_of(outputs[0]), ElementsAre(1, 2));
  EXPECT_THAT(values_of(first), ElementsAre(1, 2));
}

TEST_P(EveryEngine, AWeightMayBeAnOutput) {
  const auto outputs = must(load("weight_as_output").run({floats({2}, {1, 2})}));
  EXPECT_THAT(values_of(outputs[0]), ElementsAre(6, 8));
  EXPECT_THAT(values_of(outputs[1]), ElementsAre(5, 6));
}

TEST_P(EveryEngine, WritesAFixedShapeIntoTheAllocatorsMemory) {
  struct Lender : OutputAllocator {
    auto allocate(std::size_t /*output*/, std::size_t size) -> Result<Buffer> override {
      if (refusing || size != sizeof memory) return fail(Errc::too_large, "no room");
      return Buffer{std::as_writable_bytes(std::span{memory})};
    }
    std::array<float, 4> memory{};
    bool refusing = true;
  } lender;

  const auto model = load("fixed_shape");
  const Tensor input = floats({2, 2}, {1, 2, 3, 4});
  const auto run = [&] { return model.replica->run({std::array{&input}, std::array{0UZ}}, lender); };
  EXPECT_EQ(message_of(run()), "no room");
  lender.refusing = false;
  EXPECT_EQ(must(run())[0].values<float>().data(), lender.memory.data());
  EXPECT_THAT(lender.memory, ElementsAre(-1, -2, -3, -4));
}

TEST_P(EveryEngine, NeverWritesIntoAnEarlierCallersMemory) {
  struct Lender : OutputAllocator {
    auto allocate(std::size_t /*output*/, std::size_t /*size*/) -> Result<Buffer> override {
      return Buffer{std::as_writable_bytes(std::span{memory})};
    }
    std::array<float, 4> memory{};
  };
  Lender first;
  Lender second;
  Lender third;

  const auto model = load("fixed_pair");
  const auto neighbour = must(model.network->make_replica());
  const Tensor input = floats({4}, {1, 2, 3, 4});
  const Tensor fed_back = must(model.replica->run({std::array{&input}, std::array{0UZ}}, first)).front();
  must(model.replica->run({std::array{&fed_back}, std::array{1UZ}}, second));
  must(neighbour->run({std::array{&fed_back}, std::array{0UZ}}, third));
  must(model.run({floats({4}, {5, 6, 7, 8})}, {1}));
  EXPECT_THAT(first.memory, ElementsAre(-1, -2, -3, -4));
  EXPECT_THAT(second.memory, ElementsAre(1, 4, 9, 16));
  EXPECT_THAT(third.memory, ElementsAre(1, 2, 3, 4));
}

TEST_P(EveryEngine, WritesAsManyRowsAsCameIntoTheAllocatorsMemory) {
  struct Lender : OutputAllocator {
    auto allocate(std::size_t /*output*/, std::size_t size) -> Result<Buffer> override {
      return Buffer{std::as_writable_bytes(std::span{memory}).first(size)};
    }
    std::array<float, 4> memory{};
  } lender;

  const auto model = load("sum_and_difference");
  std::array<float, 4> values{};
  for (const int rows : {2, 1, 1, 2}) {  // The same memory each time, with other values.
    const auto used = std::span{values}.first(2UZ * rows);
    std::ranges::fill(used, values[0] + 1);
    const Tensor input{DType::f32, {rows, 2}, {std::as_bytes(used)}};
    const auto outputs = must(model.replica->run({std::array{&input, &input}, std::array{0UZ}}, lender));
    EXPECT_EQ(outputs[0].values<float>().data(), lender.memory.data());
    EXPECT_EQ(values_of(outputs[0]), std::vector(used.size(), 2 * values[0]));
  }
}

TEST_P(EveryEngine, SmallAndLargeTensorsTakeTurnsInOneReplica) {
  const auto doubling = load("sum_and_difference");
  const auto identity = load("identity_FP32");
  std::vector<std::pair<Tensor, std::vector<float>>> outputs;
  for (const std::int64_t rows : {128, 129, 129, 128, 128, 5000, 1, 5000}) {
    std::vector<float> values(2 * rows);
    for (auto next = static_cast<float>(outputs.size()); float& value : values) value = next++;
    const Tensor input = floats({rows, 2}, values);
    outputs.emplace_back(identity.first_output({input}), values);
    for (float& value : values) value *= 2;
    outputs.emplace_back(doubling.first_output({input, input}), values);
  }
  for (const auto& [output, expected] : outputs) EXPECT_EQ(values_of(output), expected);
}

TEST_P(EveryEngine, ReadsExternalWeights) {
  const Tensor ones = floats({1, 512}, std::vector<float>(512, 1));
  EXPECT_EQ(values_of(load("external_weights").first_output({ones})).at(511), 512);
}

TEST_P(EveryEngine, HidesTheWeightsThatOldExportsListAsInputs) {
  const auto model = load("weights_listed_as_inputs");
  EXPECT_THAT(model.inputs(), ElementsAre("x: FP32 [-1]"));
  EXPECT_THAT(values_of(model.first_output({floats({1}, {3})})), ElementsAre(6));
}

TEST_P(EveryEngine, KeepsFullPrecision) {
  const Tensor ones = floats({4, 64}, std::vector<float>(256, 1));
  EXPECT_THAT(values_of(load("fine_weights").first_output({ones})), Each(1 + 0x1p-12F));
}

TEST_P(EveryEngine, BlamesTheInputsAndCarriesOn) {
  for (const unsigned concurrency : {1, 2}) {
    const auto model = load("broadcast", {.concurrency = concurrency});
    for (int round = 0; round < 2; ++round) {
      const auto refused = model.run({floats({2}, {1, 2}), floats({3}, {1, 2, 3})});
      ASSERT_FALSE(refused);
      EXPECT_EQ(refused.error().code, Errc::invalid_argument);
      EXPECT_THAT(refused.error().message,
                  AllOf(HasSubstr("Add operator"), Not(HasSubstr("src/")), Not(HasSubstr("::"))));
      EXPECT_THAT(values_of(model.first_output({floats({2}, {1, 2}), floats({1}, {10})})), ElementsAre(11, 12));
    }
  }
}

TEST_P(EveryEngine, CarriesOnUnharmedByARunThatFailedHalfway) {
  const auto model = load("product_of_doubles", {.concurrency = 2});
  const auto ones = [](const Shape& shape) { return floats(shape, std::vector<float>(element_count(shape), 1)); };
  for (int failures = 0; failures < 4; ++failures) {
    for (int failure = 0; failure < failures; ++failure) EXPECT_FALSE(model.run({ones({1, 1, 2}), ones({1, 5, 1})}));
    const Tensor product = model.first_output({floats({2, 1, 3}, {1, 2, 3, 4, 5, 6}), ones({2, 3, 1})});
    EXPECT_THAT(values_of(product), ElementsAre(12, 30));
  }
}

TEST_P(EveryEngine, ExplainsABrokenFile) {
  const auto whole = contents_of(generated("tiny").path);
  for (const std::string_view contents : {"not a model"sv, ""sv, std::string_view{whole}.substr(0, whole.size() / 2)}) {
    EXPECT_THAT(message_of(engine->load(written("broken.onnx", contents, Format::onnx), {})),
                ::testing::ContainsRegex("cannot (load|read)|not an ONNX model"));
  }
  EXPECT_THAT(load_error("unknown_operator"), AllOf(HasSubstr("Mystery"), Not(HasSubstr("src/"))));
  EXPECT_THAT(load_error("no_such_model"), HasSubstr("no_such_model"));
}

TEST_P(EveryEngine, ReplicasRunAtOnce) {
  constexpr unsigned threads = 3;
  const auto network = must(engine->load(generated("sum_and_difference"), {.concurrency = threads}));
  std::vector<std::jthread> callers;
  callers.reserve(threads);
  for (unsigned thread = 0; thread < threads; ++thread) {
    callers.emplace_back([&, own = static_cast<float>(thread)] {
      const auto replica = must(network->make_replica());
      OutputAllocator allocator;
      for (int round = 0; round < 100; ++round) {
        const int rows = 1 + round % 3;
        const Tensor input = floats({rows, 2}, std::vector(2UZ * rows, own));
        const auto outputs = must(replica->run({std::array{&input, &input}, std::array{0UZ}}, allocator));
        ASSERT_EQ(values_of(outputs[0]), std::vector(2UZ * rows, 2 * own));
      }
    });
  }
}

}  // namespace
}  // namespace portico::testing
