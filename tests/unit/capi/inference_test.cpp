#include <algorithm>
#include <string>

#include "capi/embedded.h"

namespace portico::testing {
namespace {

using namespace std::string_literals;
using ::testing::ElementsAre;
using ::testing::FloatNear;
using ::testing::Pointwise;

constexpr std::array a{5.F, 7.F};
constexpr std::array b{1.F, 2.F};

auto sum_request() -> Handle<portico_request> {
  auto request = request_for("sum_and_difference");
  set_floats(request.get(), "b", {1, 2}, b);
  set_floats(request.get(), "a", {1, 2}, a);
  return request;
}

auto names_of(const Handle<portico_response>& response) -> std::vector<std::string> {
  std::vector<std::string> names;
  while (names.size() < portico_response_output_count(response.get())) {
    const portico_tensor* tensor = nullptr;
    must(portico_response_output(response.get(), names.size(), &tensor));
    names.emplace_back(portico_tensor_name(tensor));
  }
  return names;
}

auto failure_of(portico_server* server, const portico_request* request) -> Handle<portico_error> {
  Handle<portico_response> response;
  return Handle<portico_error>{portico_infer(server, request, std::out_ptr(response))};
}

struct OnEachEngine : ::testing::TestWithParam<const char*> {
  static auto serving(std::string_view model) { return serve({generated(model)}, {}, GetParam()); }
};
INSTANTIATE_TEST_SUITE_P(, OnEachEngine, ::testing::Values("onnxruntime", "openvino"),
                         [](const auto& test) { return test.param; });

TEST_P(OnEachEngine, GivesEveryOutputOrThoseSelected) {
  const auto server = serving("sum_and_difference");
  const auto request = sum_request();
  const auto all = infer(server.get(), request.get());
  EXPECT_THAT(names_of(all), ElementsAre("sum", "difference"));
  EXPECT_EQ(floats_of(all, "sum"), (Floats{6, 9}));
  EXPECT_EQ(shape_of(output_of(all, "sum")), (Sizes{1, 2}));
  EXPECT_EQ(portico_tensor_type(output_of(all, "sum")), PORTICO_TYPE_FP32);
  EXPECT_EQ(portico_response_version(all.get()), 1);

  must(portico_request_select_output(request.get(), "difference"));
  must(portico_request_select_output(request.get(), "difference"));
  const auto one = infer(server.get(), request.get());
  EXPECT_THAT(names_of(one), ElementsAre("difference"));
  EXPECT_EQ(floats_of(one, "difference"), (Floats{4, 5}));
}

TEST_P(OnEachEngine, FillsABufferWithoutHidingOtherOutputs) {
  const auto server = serving("sum_and_difference");
  const auto request = sum_request();
  std::array buffer{0.F, 0.F, -1.F};
  must(portico_request_set_output_buffer(request.get(), "difference", buffer.data(), sizeof buffer));
  const auto response = infer(server.get(), request.get());
  EXPECT_THAT(buffer, ElementsAre(4, 5, -1));
  EXPECT_EQ(portico_tensor_data(output_of(response, "difference")), buffer.data());
  EXPECT_EQ(portico_tensor_size(output_of(response, "difference")), 8);
  EXPECT_EQ(floats_of(response, "sum"), (Floats{6, 9}));

  must(portico_request_select_output(request.get(), "sum"));
  EXPECT_THAT(names_of(infer(server.get(), request.get())), ElementsAre("sum", "difference"));
  must(portico_request_set_output_buffer(request.get(), "difference", nullptr, 0));
  EXPECT_THAT(names_of(infer(server.get(), request.get())), ElementsAre("sum"));
}

TEST_P(OnEachEngine, SaysWhatSizeABufferNeeds) {
  static constexpr std::array values{1.F, -2.F, 3.F, 4.F};
  struct Case {
    const char* model;
    Sizes shape;
    Floats expected;
  };
  for (const auto& [model, shape, expected] :
       {Case{"fixed_shape", {2, 2}, {-1, 2, -3, -4}}, {"positives", {4}, {1, 3, 4}}}) {
    const auto server = serving(model);
    const auto request = request_for(model);
    set_floats(request.get(), "x", shape, values);
    for (const std::size_t offset : {0, 1}) {  // The second is misaligned.
      alignas(float) std::array<char, 32> memory{};
      char* buffer = memory.data() + offset;
      must(portico_request_set_output_buffer(request.get(), "y", buffer, 8));
      const auto error = failure_of(server.get(), request.get());
      EXPECT_EQ(portico_error_code(error.get()), PORTICO_BUFFER_TOO_SMALL) << portico_error_message(error.get());
      EXPECT_STREQ(portico_error_output(error.get()), "y");
      ASSERT_EQ(portico_error_needed_size(error.get()), expected.size() * sizeof(float));
      EXPECT_EQ(std::ranges::count(memory, 0), memory.size());

      must(portico_request_set_output_buffer(request.get(), "y", buffer, portico_error_needed_size(error.get())));
      const auto response = infer(server.get(), request.get());
      EXPECT_EQ(portico_tensor_data(output_of(response, "y")), buffer);
      EXPECT_EQ(floats_of(response), expected);
    }
  }
}

TEST_P(OnEachEngine, ClassifiesAnEncodedPicture) {
  const auto server = serve({committed("examples/digits")}, {}, GetParam());
  const auto request = request_for("digits");
  set_picture(request.get(), "pixels", contents_of(committed("examples/digits/seven.png")));
  const auto response = infer(server.get(), request.get());
  const Floats scores = floats_of(response, names_of(response).front().c_str());
  EXPECT_EQ(std::ranges::max_element(scores) - scores.begin(), 7);

  set_picture(request.get(), "pixels", "not a picture");
  EXPECT_THAT(try_infer(server.get(), request.get()), says(PORTICO_INVALID_ARGUMENT, "input 'pixels'"));
}

TEST_P(OnEachEngine, LeavesWhatItGaveValidAfterTheServerIsFreed) {
  auto server = serving("same_picture");
  const auto request = request_for("same_picture");
  set_picture(request.get(), "x", contents_of(committed("examples/digits/seven.png")));
  const auto response = infer(server.get(), request.get());
  const std::string pixels{bytes_of(output_of(response, "y"))};
  Handle<portico_metadata> metadata;
  must(portico_server_metadata(server.get(), "same_picture", nullptr, std::out_ptr(metadata)));
  Handle<portico_call> call;
  portico_call* raw = nullptr;
  const Answer later = answer_to(server.get(), request.get(), &raw).get();
  call.reset(raw);

  server.reset();
  portico_call_cancel(call.get());
  EXPECT_EQ(pixels.size(), 64);
  EXPECT_EQ(bytes_of(output_of(response, "y")), pixels);
  EXPECT_EQ(bytes_of(output_of(later.response, "y")), pixels);
  EXPECT_STREQ(portico_metadata_engine(metadata.get()), GetParam());
  EXPECT_EQ(bytes_of(output_of(infer(serving("same_picture").get(), request.get()), "y")), pixels);
}

TEST(Inference, APipelinesResponsesTakeNoneOfTheServersRoomAndOutliveIt) {
  constexpr std::int64_t rows = 1000;
  auto server = serve({generated("best_two")}, {{"max-buffered-size", 256 << 10}});
  const auto request = request_for("best_two");
  const Floats scores(rows * 3, 0.25F);
  set_floats(request.get(), "x", {rows, 3}, scores);
  std::vector<Handle<portico_response>> kept(100);
  for (auto& response : kept) response = infer(server.get(), request.get());
  server.reset();
  EXPECT_EQ(floats_of(kept.back()), Floats(rows * 2, 0.25F));
}

TEST(Inference, GivesTheExportersAnswerForOtherFormats) {
  for (const char* file : {"model.xml", "saved_model", "model.tflite"}) {
    const auto server = serve({"m=" + committed("tests/models/exported/"s + file)});
    const auto request = request_for("m");
    const Floats zebra{1, 2, 3};
    const Floats apple{0.5, -1, 2};
    set_floats(request.get(), "zebra", {1, 3}, zebra);
    set_floats(request.get(), "apple", {1, 3}, apple);
    EXPECT_THAT(floats_of(infer(server.get(), request.get()), "margin"), Pointwise(FloatNear(1e-5), Floats{-1.7, -0.3}))
        << file;
  }
}

TEST(Inference, CarriesEveryTypeOfFixedSize) {
  const auto server = serve({});
  for (int number = PORTICO_TYPE_BOOL; number < PORTICO_TYPE_BYTES; ++number) {
    const auto type = static_cast<portico_type>(number);
    const std::string model = "identity_"s + portico_type_name(type);
    must(portico_server_add_source(server.get(), generated(model).c_str()));
    const std::string data = std::string(portico_type_size(type), 1) + std::string(portico_type_size(type), 0);
    const auto request = request_for(model.c_str());
    must(portico_request_set_input(request.get(), "x", type, Sizes{1, 2}.data(), 2, data.data(), data.size()));
    const auto response = infer(server.get(), request.get());
    EXPECT_EQ(portico_tensor_type(output_of(response, "y")), type) << model;
    EXPECT_EQ(bytes_of(output_of(response, "y")), data) << model;
  }
}

TEST(Inference, ReadsBorrowedDataWhenItIsSentEvenIfMisaligned) {
  const auto server = serve({generated("plus_1")});
  for (const std::size_t offset : {0, 1}) {
    alignas(float) std::array<char, 9> memory{};
    const auto request = request_for("plus_1");
    must(
        portico_request_set_input(request.get(), "x", PORTICO_TYPE_FP32, Sizes{1, 2}.data(), 2, &memory.at(offset), 8));
    EXPECT_EQ(floats_of(infer(server.get(), request.get())), (Floats{1, 1}));
    std::memcpy(&memory.at(offset), a.data(), sizeof a);
    EXPECT_EQ(floats_of(infer(server.get(), request.get())), (Floats{6, 8}));
  }
}

TEST(Inference, TakesScalarsEmptyTensorsAndOptionalInputs) {
  const auto server = serve({generated("scalar"), generated("plus_1"), generated("overridable")});
  const auto scalar = request_for("scalar");
  must(portico_request_set_input(scalar.get(), "x", PORTICO_TYPE_FP32, nullptr, 0, a.data(), 4));
  EXPECT_EQ(floats_of(infer(server.get(), scalar.get())), Floats{-5});

  const auto empty = request_for("plus_1");
  must(portico_request_set_input(empty.get(), "x", PORTICO_TYPE_FP32, Sizes{0, 2}.data(), 2, nullptr, 0));
  EXPECT_EQ(shape_of(output_of(infer(server.get(), empty.get()), "y")), (Sizes{0, 2}));

  const auto scaled = request_for("overridable");
  set_floats(scaled.get(), "x", {2}, b);
  set_floats(scaled.get(), "scale", {1}, std::span{a}.first(1));
  must(portico_request_set_bool_parameter(scaled.get(), "flag", true));
  must(portico_request_set_int_parameter(scaled.get(), "count", -1));
  must(portico_request_set_double_parameter(scaled.get(), "share", 0.5));
  must(portico_request_set_text_parameter(scaled.get(), "note", "unused"));
  EXPECT_EQ(floats_of(infer(server.get(), scaled.get())), (Floats{5, 10}));
  must(portico_request_clear(scaled.get()));
  set_floats(scaled.get(), "x", {2}, b);
  EXPECT_EQ(floats_of(infer(server.get(), scaled.get())), (Floats{2, 4}));
}

TEST(Inference, CarriesStringsCopiedOrBorrowed) {
  const auto server = serve({generated("identity_BYTES")});
  const auto request = request_for("identity_BYTES");
  const std::array elements{"a\0b", static_cast<const char*>(nullptr), "caf\u00e9"};
  const std::array<std::size_t, 3> sizes{3, 0, 5};
  must(portico_request_set_strings(request.get(), "x", Sizes{1, 3}.data(), 2, elements.data(), sizes.data(), 3));
  const auto response = infer(server.get(), request.get());
  std::vector<std::string> strings;
  while (strings.size() < portico_tensor_count(output_of(response, "y"))) {
    const char* element = nullptr;
    std::size_t size = 0;
    must(portico_tensor_string(output_of(response, "y"), strings.size(), &element, &size));
    strings.emplace_back(element, size);
  }
  EXPECT_THAT(strings, ElementsAre("a\0b"s, "", "caf\u00e9"));

  must(portico_request_set_strings(request.get(), "x", Sizes{1, 1}.data(), 2, elements.data(), nullptr, 1));
  EXPECT_EQ(bytes_of(output_of(infer(server.get(), request.get()), "y")), "\1\0\0\0a"s);

  const std::string encoded = "\2\0\0\0hi"s;
  std::string buffer(6, ' ');
  must(portico_request_set_input(request.get(), "x", PORTICO_TYPE_BYTES, Sizes{1, 1}.data(), 2, encoded.data(), 6));
  must(portico_request_set_output_buffer(request.get(), "y", buffer.data(), 5));
  EXPECT_EQ(portico_error_needed_size(failure_of(server.get(), request.get()).get()), 6);
  must(portico_request_set_output_buffer(request.get(), "y", buffer.data(), 6));
  infer(server.get(), request.get());
  EXPECT_EQ(buffer, encoded);
}

}  // namespace
}  // namespace portico::testing
