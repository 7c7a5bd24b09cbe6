#include <cmath>

#include "capi/embedded.h"
#include "capi/null_arguments.h"

namespace portico::testing {
namespace {

struct BadInput : ::testing::Test {
  auto set_input(portico_type type, const Sizes& shape, std::string_view data) const -> Verdict {
    return verdict_of(
        portico_request_set_input(request.get(), "x", type, shape.data(), shape.size(), data.data(), data.size()));
  }

  auto sent() const -> Verdict { return try_infer(server.get(), request.get()); }

  Handle<portico_server> server = serve({generated("plus_1"), generated("sum_and_difference")});
  Handle<portico_request> request = plus_request();
};

auto invalid(const std::string& words) { return says(PORTICO_INVALID_ARGUMENT, words); }

TEST_F(BadInput, EveryRequiredPointerIsChecked) {
  Handle<portico_settings> settings;
  Handle<portico_metadata> metadata;
  Handle<portico_index> index;
  must(portico_settings_new(std::out_ptr(settings)));
  must(portico_server_metadata(server.get(), "plus_1", nullptr, std::out_ptr(metadata)));
  must(portico_server_index(server.get(), std::out_ptr(index)));
  const auto response = infer(server.get(), request.get());
  const portico_spec* spec = nullptr;
  must(portico_metadata_input(metadata.get(), 0, &spec));

  portico_server* const s = server.get();
  portico_request* const r = request.get();
  const char* const x = "x";
  const std::int64_t one = 1;
  const float value = 0;
  const portico_infer_callback callback = [](void*, portico_response*, portico_error*) { ADD_FAILURE(); };

  const auto each = [](auto function, auto... arguments) {
    for (portico_error* error : call_with_each_null(function, arguments...)) {
      EXPECT_THAT(verdict_of(error), invalid("is null"));
    }
  };
  each(portico_settings_new, place<portico_settings*>());
  each(portico_settings_set_text, settings.get(), "engine", x);
  each(portico_settings_set_number, settings.get(), "threads", 1);
  each(portico_server_new, nullptr, place<portico_server*>());
  each(portico_server_add_source, s, x);
  each(portico_server_listen, s, "127.0.0.1", 0, nullptr);
  each(portico_server_load, s, x);
  each(portico_server_unload, s, x);
  each(portico_server_reload, s);
  each(portico_server_metrics, s, place<char*>());
  each(portico_server_stop, s, 0);
  each(portico_server_state, s, x, nullptr, place<portico_state>());
  each(portico_server_index, s, place<portico_index*>());
  each(portico_index_row, index.get(), 0, nullptr, nullptr, nullptr, nullptr);
  each(portico_server_metadata, s, x, nullptr, place<portico_metadata*>());
  each(portico_metadata_input, metadata.get(), 0, place<const portico_spec*>());
  each(portico_metadata_output, metadata.get(), 0, place<const portico_spec*>());
  each(portico_spec_range, spec, 0, place<std::int64_t>(), place<std::int64_t>());
  each(portico_request_new, x, nullptr, place<portico_request*>());
  each(portico_request_set_input, r, x, PORTICO_TYPE_FP32, &one, 1, &value, 4);
  each(portico_request_set_strings, r, x, &one, 1, &x, nullptr, 1);
  each(portico_request_select_output, r, x);
  each(portico_request_set_output_buffer, r, x, place<std::int64_t>(), 8);
  each(portico_request_set_bool_parameter, r, x, true);
  each(portico_request_set_int_parameter, r, x, 1);
  each(portico_request_set_double_parameter, r, x, 1);
  each(portico_request_set_text_parameter, r, x, x);
  each(portico_request_set_priority, r, 1);
  each(portico_request_set_timeout, r, 1);
  each(portico_request_clear, r);
  each(portico_infer, s, r, place<portico_response*>());
  each(portico_infer_async, s, r, callback, nullptr, nullptr);
  each(portico_response_output, response.get(), 0, place<const portico_tensor*>());
  each(portico_response_find_output, response.get(), x, place<const portico_tensor*>());
  each(portico_tensor_string, output_of(response, "y"), 0, place<const char*>(), place<std::size_t>());
  EXPECT_EQ(floats_of(infer(s, r)), (Floats{11, 21}));
}

TEST(NullHandles, ReadAsNothingAndAreFreed) {
  const auto zero = [](auto... read) { EXPECT_TRUE((!read(nullptr) && ...)); };
  zero(portico_error_code, portico_error_needed_size, portico_server_is_ready, portico_server_free, portico_index_count,
       portico_metadata_version, portico_metadata_input_count, portico_metadata_output_count, portico_spec_type,
       portico_spec_is_optional, portico_spec_takes_pictures, portico_spec_takes_text, portico_spec_has_shape,
       portico_spec_rank, portico_spec_shape, portico_spec_label_count, portico_response_version,
       portico_response_output_count, portico_tensor_type, portico_tensor_rank, portico_tensor_shape,
       portico_tensor_data, portico_tensor_size, portico_tensor_count);
  for (const char* text : {portico_error_message(nullptr), portico_error_output(nullptr), portico_spec_name(nullptr),
                           portico_metadata_engine(nullptr), portico_spec_label(nullptr, 0),
                           portico_tensor_name(nullptr), portico_type_name(portico_type{})}) {
    EXPECT_STREQ(text, "");
  }
  const auto accept_null = [](auto... function) { (function(nullptr), ...); };
  accept_null(portico_error_free, portico_settings_free, portico_text_free, portico_index_free, portico_metadata_free,
              portico_request_free, portico_call_cancel, portico_call_free, portico_response_free);
}

TEST_F(BadInput, AWrongInputIsRefusedAsItIsSetAndChangesNothing) {
  EXPECT_THAT(set_input(PORTICO_TYPE_FP32, {1, 2}, "1234567"), invalid("input 'x': got 7 bytes, expected 8"));
  EXPECT_THAT(set_input(PORTICO_TYPE_FP32, {-1, 2}, "12345678"), invalid("negative"));
  EXPECT_THAT(set_input(PORTICO_TYPE_FP32, {1LL << 62, 4}, ""), invalid("overflows"));
  EXPECT_THAT(set_input(PORTICO_TYPE_FP32, Sizes(33, 1), "1234"), invalid("the limit is 32"));
  EXPECT_THAT(set_input(portico_type{}, {1}, "1"), invalid("0 is not a data type"));
  EXPECT_THAT(set_input(static_cast<portico_type>(15), {1}, "1"), invalid("15 is not a data type"));

  const auto set_strings = [&](const char* element, const std::size_t* size, std::int64_t count) {
    return verdict_of(portico_request_set_strings(request.get(), "x", &count, 1, &element, size, 1));
  };
  const std::size_t four_gibibytes = 1UZ << 32;
  EXPECT_THAT(set_strings("a", nullptr, 2), invalid("got 1 elements, expected 2"));
  EXPECT_THAT(set_strings(nullptr, nullptr, 1), invalid("element 0 is null"));
  EXPECT_THAT(set_strings("a", &four_gibibytes, 1), says(PORTICO_TOO_LARGE, "under 4 GiB"));
  EXPECT_THAT(verdict_of(portico_request_set_timeout(request.get(), -1)), invalid("-1 seconds"));
  EXPECT_THAT(verdict_of(portico_server_stop(server.get(), NAN)), invalid("nan seconds"));
  EXPECT_EQ(floats_of(infer(server.get(), request.get())), (Floats{11, 21}));
}

TEST_F(BadInput, WhatDependsOnTheDataOrTheModelIsRefusedAsItIsSent) {
  set_input(PORTICO_TYPE_BYTES, {1}, {"\7\0\0\0ab", 6});
  EXPECT_THAT(sent(), invalid("model 'plus_1': input 'x': element 0 declares 7 bytes"));
  set_input(PORTICO_TYPE_BOOL, {1}, "\2");
  EXPECT_THAT(sent(), invalid("expected 0 or 1"));
  set_input(PORTICO_TYPE_INT32, {1, 2}, "12345678");
  EXPECT_THAT(sent(), invalid("INT32, expected FP32"));
  set_input(PORTICO_TYPE_FP32, {2, 1}, "12345678");
  EXPECT_THAT(sent(), invalid("shape [2, 1], expected [-1, 2]"));

  request = plus_request();
  float buffer = 0;
  must(portico_request_set_output_buffer(request.get(), "z", &buffer, sizeof buffer));
  EXPECT_THAT(sent(), invalid("there is no output 'z'"));
  request = plus_request("plus_1", "2");
  EXPECT_THAT(sent(), says(PORTICO_NOT_FOUND, "no version '2'"));
}

TEST_F(BadInput, OverlappingBuffersAreRefused) {
  Floats memory{1, 2, 0, 0, 0, 0};
  request = request_for("sum_and_difference");
  for (const char* name : {"a", "b"}) set_floats(request.get(), name, {1, 2}, std::span{memory}.first(2));
  must(portico_request_set_output_buffer(request.get(), "sum", &memory[1], 8));
  EXPECT_THAT(sent(), invalid("output 'sum' overlaps input 'a'"));
  must(portico_request_set_output_buffer(request.get(), "sum", &memory[2], 8));
  must(portico_request_set_output_buffer(request.get(), "difference", &memory[3], 8));
  EXPECT_THAT(sent(), invalid("output 'difference' overlaps that of output 'sum'"));
  must(portico_request_set_output_buffer(request.get(), "difference", &memory[4], 8));
  infer(server.get(), request.get());
  EXPECT_EQ(memory, (Floats{1, 2, 2, 4, 0, 0}));
}

TEST_F(BadInput, ReadingWhatAResponseLacksIsAnErrorThatClearsTheResult) {
  const auto response = infer(server.get(), request.get());
  const portico_tensor* tensor = output_of(response, "y");
  const char* element = nullptr;
  std::size_t size = 0;
  EXPECT_THAT(verdict_of(portico_tensor_string(tensor, 0, &element, &size)), invalid("FP32, not BYTES"));
  EXPECT_THAT(verdict_of(portico_response_output(response.get(), 1, &tensor)), invalid("out of range"));
  EXPECT_EQ(tensor, nullptr);
  EXPECT_THAT(verdict_of(portico_response_find_output(response.get(), "z", &tensor)), says(PORTICO_NOT_FOUND, "'y'"));
}

TEST(Settings, RefuseWrongNamesAndValues) {
  Handle<portico_settings> settings;
  must(portico_settings_new(std::out_ptr(settings)));
  const auto set = [&](const char* name, double value) {
    return verdict_of(portico_settings_set_number(settings.get(), name, value));
  };
  EXPECT_THAT(set("max_queue", 1), invalid("'max-queue'"));
  EXPECT_THAT(verdict_of(portico_settings_set_text(settings.get(), "threads", "2")), invalid("no text setting"));
  for (const double value : {0.0, 1.5, 4097.0, double{NAN}}) {
    EXPECT_THAT(set("threads", value), invalid("expected a whole number from 1 to 4096"));
  }
  EXPECT_THAT(set("poll-interval", INFINITY), invalid("'poll-interval' is inf"));
}

TEST(Settings, ReachTheServer) {
  const auto server = serve({committed("examples/digits")}, {{"max-pixels", 63}});
  const auto request = request_for("digits");
  set_picture(request.get(), "pixels", contents_of(committed("examples/digits/seven.png")));
  EXPECT_THAT(try_infer(server.get(), request.get()), says(PORTICO_TOO_LARGE, "max-pixels"));
  EXPECT_THAT(verdict_of(portico_server_add_source(serve({}, {}, "steam").get(), generated("plus_1").c_str())),
              invalid("no engine 'steam'"));
}

}  // namespace
}  // namespace portico::testing
