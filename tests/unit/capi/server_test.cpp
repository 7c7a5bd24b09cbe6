#include <cmath>
#include <csignal>
#include <format>
#include <limits>

#include "capi/embedded.h"
#include "capi/loopback.h"
#include "repository/in_folder.h"

namespace portico::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::StartsWith;

using Servers = InFolder;

/// "MODEL VERSION STATE PROBLEM" for each.
auto rows_of(const portico_server* server) -> std::vector<std::string> {
  Handle<portico_index> index;
  must(portico_server_index(server, std::out_ptr(index)));
  std::vector<std::string> rows;
  while (rows.size() < portico_index_count(index.get())) {
    const char* model = nullptr;
    const char* problem = nullptr;
    std::int64_t version = 0;
    portico_state state{};
    must(portico_index_row(index.get(), rows.size(), &model, &version, &state, &problem));
    constexpr std::array states{"", "loading", "serving", "unloading", "unloaded", "failed"};
    rows.push_back(std::format("{} {} {} {}", model, version, states.at(state), problem));
  }
  return rows;
}

auto metadata_of(const portico_server* server, const char* model) -> Handle<portico_metadata> {
  Handle<portico_metadata> metadata;
  must(portico_server_metadata(server, model, nullptr, std::out_ptr(metadata)));
  return metadata;
}

auto input_of(const Handle<portico_metadata>& metadata, std::size_t position) -> const portico_spec* {
  const portico_spec* spec = nullptr;
  must(portico_metadata_input(metadata.get(), position, &spec));
  return spec;
}

TEST_F(Servers, AreIndependent) {
  auto first = serve({"m=" + generated("plus_1")});
  const auto second = serve({"m=" + generated("plus_2")});
  const auto request = plus_request("m");
  EXPECT_EQ(floats_of(infer(first.get(), request.get())), (Floats{11, 21}));
  first.reset();
  EXPECT_EQ(floats_of(infer(second.get(), request.get())), (Floats{12, 22}));
}

TEST_F(Servers, LoadUnloadAndReloadVersions) {
  publish_plus(1, 1);
  write("plus/portico.yaml", "versions: {aliases: {old: 1}}");
  const auto server = serve({"plus"});
  publish_plus(2, 2);
  EXPECT_THAT(rows_of(server.get()), ElementsAre("plus 1 serving "));

  must(portico_server_reload(server.get()));
  const auto latest = infer(server.get(), plus_request("plus").get());
  EXPECT_EQ(portico_response_version(latest.get()), 2);
  EXPECT_EQ(floats_of(latest), (Floats{12, 22}));
  EXPECT_EQ(floats_of(infer(server.get(), plus_request("plus", "old").get())), (Floats{11, 21}));
  EXPECT_EQ(state_of(server.get(), "plus", "old"), PORTICO_STATE_SERVING);

  must(portico_server_unload(server.get(), "plus"));
  EXPECT_TRUE(eventually([&] { return state_of(server.get(), "plus") == PORTICO_STATE_UNLOADED; }));
  must(portico_server_load(server.get(), "plus"));
  EXPECT_THAT(rows_of(server.get()), ElementsAre("plus 1 serving ", "plus 2 serving "));

  portico_state state{};
  EXPECT_THAT(verdict_of(portico_server_state(server.get(), "plus", "9", &state)), says(PORTICO_NOT_FOUND, "'9'"));
  EXPECT_THAT(verdict_of(portico_server_load(server.get(), "minus")), says(PORTICO_NOT_FOUND, "'minus'"));
}

TEST_F(Servers, FollowTheirFiles) {
  publish_plus(1, 1);
  const auto server = serve({"plus"}, {{"poll-interval", 0.01}});
  publish_plus(2, 3);
  const auto request = plus_request("plus");
  EXPECT_TRUE(eventually([&] { return floats_of(infer(server.get(), request.get())) == Floats{13, 23}; }));
}

TEST_F(Servers, ServeWhatTheyCanOfASourceAndSayWhyNotTheRest) {
  const auto server = serve({});
  EXPECT_THAT(verdict_of(portico_server_add_source(server.get(), "absent.onnx")).message, HasSubstr("absent.onnx"));
  EXPECT_THAT(rows_of(server.get()), IsEmpty());
  EXPECT_FALSE(portico_server_is_ready(server.get()));

  publish_plus(1, 1);
  write("broken/1/model.onnx", "not a model");
  EXPECT_EQ(verdict_of(portico_server_add_source(server.get(), ".")).code, PORTICO_INVALID_ARGUMENT);
  EXPECT_THAT(rows_of(server.get()), ElementsAre(StartsWith("broken 1 failed "), "plus 1 serving "));
  EXPECT_EQ(state_of(server.get(), "broken"), PORTICO_STATE_FAILED);
  EXPECT_THAT(try_infer(server.get(), plus_request("broken").get()), says(PORTICO_UNAVAILABLE, "failed to load"));
  EXPECT_TRUE(portico_server_is_ready(server.get()));
  EXPECT_THAT(verdict_of(portico_server_add_source(server.get(), "plus")), says(PORTICO_INVALID_ARGUMENT, "NAME=PATH"));

  write("broken/1/model.onnx", contents_of(generated("plus_2/1/model.onnx")));
  must(portico_server_load(server.get(), "broken"));
  EXPECT_EQ(floats_of(infer(server.get(), plus_request("broken").get())), (Floats{12, 22}));
}

TEST_F(Servers, TakeAConfigFile) {
  const auto server = serve({generated("config.json")});
  EXPECT_THAT(rows_of(server.get()), ElementsAre("plus_1 1 serving ", "sum_and_difference 1 serving "));
}

TEST_F(Servers, DescribeTheirModels) {
  const auto server = serve({committed("examples/digits"), generated("any_rank"), generated("overridable")});
  const auto digits = metadata_of(server.get(), "digits");
  EXPECT_EQ(portico_metadata_version(digits.get()), 1);
  EXPECT_EQ(portico_metadata_input_count(digits.get()), 1);
  EXPECT_EQ(portico_metadata_output_count(digits.get()), 1);

  const portico_spec* pixels = input_of(digits, 0);
  EXPECT_STREQ(portico_spec_name(pixels), "pixels");
  EXPECT_EQ(portico_spec_type(pixels), PORTICO_TYPE_FP32);
  EXPECT_THAT(std::span(portico_spec_shape(pixels), portico_spec_rank(pixels)), ElementsAre(-1, 1, 8, 8));
  EXPECT_TRUE(portico_spec_takes_pictures(pixels));
  EXPECT_FALSE(portico_spec_takes_text(pixels) || portico_spec_is_optional(pixels));
  Sizes ends(4);
  must(portico_spec_range(pixels, 0, ends.data(), &ends[1]));
  must(portico_spec_range(pixels, 3, &ends[2], &ends[3]));
  EXPECT_EQ(ends, (Sizes{0, std::numeric_limits<std::int64_t>::max(), 8, 8}));

  const portico_spec* scores = nullptr;
  must(portico_metadata_output(digits.get(), 0, &scores));
  EXPECT_EQ(portico_spec_label_count(scores), 10);
  EXPECT_STREQ(portico_spec_label(scores, 7), "7");
  EXPECT_STREQ(portico_spec_label(scores, 10), "");

  EXPECT_FALSE(portico_spec_has_shape(input_of(metadata_of(server.get(), "any_rank"), 0)));
  EXPECT_TRUE(portico_spec_is_optional(input_of(metadata_of(server.get(), "overridable"), 1)));
}

TEST_F(Servers, CountCallsInTheirMetricsAndEscapeNames) {
  constexpr const char* name = R"(a"b\c)";
  const auto server = serve({std::format("{}={}", name, generated("plus_1"))});
  const Floats rows(6);
  const auto request = request_for(name);
  EXPECT_EQ(try_infer(server.get(), request.get()).code, PORTICO_INVALID_ARGUMENT);
  set_floats(request.get(), "x", {3, 2}, rows);
  infer(server.get(), request.get());
  answer_to(server.get(), request.get());
  must(portico_server_stop(server.get(), 60));

  Handle<char> text;
  must(portico_server_metrics(server.get(), std::out_ptr(text)));
  for (const char* line : {
           "# TYPE portico_request_duration_seconds histogram",
           R"(portico_request_duration_seconds_count{model="a\"b\\c",version="1",outcome="success"} 2)",
           R"(portico_request_duration_seconds_count{model="a\"b\\c",version="1",outcome="failure"} 1)",
           R"(portico_queue_duration_seconds_count{model="a\"b\\c",version="1"} 2)",
           R"(portico_run_duration_seconds_count{model="a\"b\\c",version="1"} 2)",
           R"(portico_rows_total{model="a\"b\\c",version="1"} 6)",
       }) {
    EXPECT_THAT(text.get(), HasSubstr(std::format("\n{}\n", line)));
  }
}

TEST_F(Servers, ListenIfAskedAndRefuseAdministrationUnlessAllowed) {
  for (const bool allowed : {false, true}) {
    const auto server = serve({generated("plus_1")}, {{"allow-admin", allowed}});
    std::uint16_t port = 0;
    must(portico_server_listen(server.get(), "127.0.0.1", 0, &port));
    EXPECT_THAT(ask_loopback(port, "GET /v2/models/plus_1"), HasSubstr(R"("name":"plus_1")"));
    EXPECT_THAT(verdict_of(portico_server_listen(server.get(), "127.0.0.1", port, nullptr)),
                says(PORTICO_UNAVAILABLE, "in use"));
    EXPECT_THAT(ask_loopback(port, "POST /v2/repository/models/plus_1/unload"),
                StartsWith(allowed ? "HTTP/1.1 200" : "HTTP/1.1 403"));
    must(portico_server_stop(server.get(), INFINITY));
    EXPECT_EQ(ask_loopback(port, "GET /v2"), "");
  }
}

TEST_F(Servers, ListenForOneProtocolIfAsked) {
  const auto server = serve({generated("plus_1")});
  std::uint16_t port = 0;
  must(portico_server_listen_for(server.get(), PORTICO_PROTOCOL_GRPC, "127.0.0.1", 0, &port));
  EXPECT_THAT(ask_loopback(port, "GET /v2"), HasSubstr("only gRPC"));
  EXPECT_THAT(verdict_of(portico_server_listen_for(server.get(), PORTICO_PROTOCOL_MAX_ENUM, "127.0.0.1", 0, &port)),
              says(PORTICO_INVALID_ARGUMENT, "portico_protocol"));
}

TEST_F(Servers, CloseTheirListenersWhileCallsAreStillFinishing) {
  const auto server = serve({generated("plus_1")});
  std::uint16_t port = 0;
  must(portico_server_listen(server.get(), "127.0.0.1", 0, &port));
  const auto request = plus_request();
  BusyWorker busy{server.get(), request.get()};
  const std::jthread stopping{[&] { must(portico_server_stop(server.get(), INFINITY)); }};
  EXPECT_TRUE(eventually([&] { return ask_loopback(port, "GET /v2").empty(); }));
  busy.release();
}

TEST_F(Servers, KeepARelativeSourceWhenTheHostChangesFolders) {
  publish_plus(1, 1);
  const auto server = serve({"plus"});
  publish_plus(2, 2);
  std::filesystem::current_path("plus/1");
  must(portico_server_reload(server.get()));
  EXPECT_EQ(floats_of(infer(server.get(), plus_request("plus").get())), (Floats{12, 22}));
}

TEST_F(Servers, DoNotWaitForABatchToFillOnceItsCallIsCancelledOrTheyStop) {
  publish_plus(1, 1);
  write("plus/portico.yaml", "batching: {max_batch_size: 8, max_delay: 60s}");
  const auto server = serve({"plus"});
  const auto request = plus_request("plus");
  portico_call* call = nullptr;
  auto cancelled = answer_to(server.get(), request.get(), &call);
  portico_call_cancel(call);
  portico_call_free(call);
  EXPECT_THAT(cancelled.get().verdict(), says(PORTICO_CANCELLED, "cancelled"));

  auto waiting = answer_to(server.get(), request.get());
  must(portico_server_stop(server.get(), 50));
  EXPECT_EQ(floats_of(waiting.get().response), (Floats{11, 21}));
}

TEST_F(Servers, RefuseWorkOnceStoppedButStillDescribeThemselves) {
  const auto server = serve({generated("plus_1")});
  must(portico_server_stop(server.get(), 0));
  must(portico_server_stop(server.get(), 0));
  for (portico_error* error :
       {portico_server_add_source(server.get(), generated("plus_2").c_str()), portico_server_reload(server.get()),
        portico_server_load(server.get(), "plus_1"), portico_server_unload(server.get(), "plus_1"),
        portico_server_listen(server.get(), "127.0.0.1", 0, nullptr)}) {
    EXPECT_THAT(verdict_of(error), says(PORTICO_WRONG_STATE, "stopped"));
  }
  EXPECT_FALSE(portico_server_is_ready(server.get()));
  EXPECT_EQ(portico_metadata_version(metadata_of(server.get(), "plus_1").get()), 1);
}

TEST_F(Servers, LeaveTheProcessAloneUnlessGivenALogCallback) {
  const auto handlers = [] {
    std::vector<void (*)(int)> all;
    for (int signal = 1; signal < 32; ++signal) {
      struct sigaction action{};
      sigaction(signal, nullptr, &action);
      all.push_back(action.sa_handler);
    }
    return all;
  };
  const auto before = handlers();
  write("broken.onnx", "not a model");
  portico_set_log_callback(nullptr, nullptr);
  ::testing::internal::CaptureStderr();
  const auto server = serve({generated("plus_1")});
  must(portico_server_listen(server.get(), "127.0.0.1", 0, nullptr));
  verdict_of(portico_server_add_source(server.get(), "quiet=broken.onnx"));
  EXPECT_EQ(::testing::internal::GetCapturedStderr(), "");
  EXPECT_EQ(handlers(), before);

  struct Log {
    portico_server* server;
    std::vector<std::string> lines;
    Verdict reload;
  } log{server.get()};
  const auto keep = [](void* user, portico_log_level level, const char* line) {
    Log& own = *static_cast<Log*>(user);
    own.lines.push_back(std::format("{} {}", static_cast<int>(level), line));
    own.reload = verdict_of(portico_server_reload(own.server));  // This is the loader's thread.
  };
  portico_set_log_callback(keep, &log);
  verdict_of(portico_server_add_source(server.get(), "loud=broken.onnx"));
  portico_set_log_callback(nullptr, nullptr);
  EXPECT_THAT(log.lines, Contains(StartsWith("40 model 'loud' cannot be served")));
  EXPECT_THAT(log.reload, says(PORTICO_WRONG_STATE, "inside a callback"));
}

}  // namespace
}  // namespace portico::testing
