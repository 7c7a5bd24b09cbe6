#include "ovms.h"

#include <atomic>
#include <format>
#include <latch>

#include "capi/loopback.h"
#include "capi/ovms_fixture.h"

namespace portico::testing::ovms {
namespace {

using ::testing::AnyOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::MatchesRegex;
using ::testing::StartsWith;

// Programs that were compiled against the original header depend on these.
static_assert(OVMS_DATATYPE_FP32 == 2 && OVMS_DATATYPE_U8 == 12 && OVMS_DATATYPE_BOOL == 15 &&
              OVMS_DATATYPE_STRING == 22 && OVMS_BUFFERTYPE_HDDL == 6 && OVMS_STATE_AVAILABLE == 2 &&
              OVMS_LOG_ERROR == 4);

/// Records a request's callbacks.
struct Completions {
  explicit Completions(const Request& request) {
    const auto keep = [](OVMS_InferenceResponse* response, std::uint32_t flag, void* user) {
      auto& self = *static_cast<Completions*>(user);
      self.last = response;
      self.last_flag = flag;
      ++self.count;
    };
    ok(OVMS_InferenceRequestSetCompletionCallback(request.get(), keep, this));
  }

  OVMS_InferenceResponse* last = nullptr;
  std::uint32_t last_flag = 9;
  std::atomic<int> count = 0;
};

TEST_F(Ovms, HasOneServerThatCanBeStartedAgain) {
  OVMS_Server* same = nullptr;
  ok(OVMS_ServerNew(&same));
  EXPECT_EQ(same, server);
  const Request request = request_to("plus_1", {"x"});
  for (int turn = 0; turn < 2; ++turn) {
    EXPECT_FALSE(is_ready());
    EXPECT_THAT(try_run(request), says(PORTICO_WRONG_STATE, "not running"));
    ok(start());
    EXPECT_TRUE(is_ready());
    EXPECT_THAT(read(start()), says(PORTICO_WRONG_STATE, "started already"));
    const Response response = run(request);
    OVMS_ServerDelete(same);
    EXPECT_THAT(Output(response, 0).values<float>(), ElementsAre(6, 8));
  }
}

TEST_F(Ovms, StartsWithABrokenModelButNotWithABrokenFile) {
  ok(OVMS_ModelsSettingsSetConfigPath(models, "config.txt"));
  EXPECT_THAT(read(start()), says(PORTICO_INVALID_ARGUMENT, "must end in .json"));
  ok(OVMS_ModelsSettingsSetConfigPath(models, "config.json"));
  EXPECT_THAT(read(start()).message, HasSubstr("config.json"));
  write("config.json", "{");
  EXPECT_THAT(read(start()), says(PORTICO_INVALID_ARGUMENT, "config.json"));
  EXPECT_FALSE(is_ready());

  write("broken/1/model.onnx", "not a model");
  configure({R"("name": "broken", "base_path": "broken")", entry("plus_1")});
  ok(OVMS_ServerSettingsSetLogPath(settings, "server.log"));
  ok(OVMS_ServerSettingsSetGrpcWorkers(settings, 2));
  ok(start());
  OVMS_ServableState state{};
  ok(OVMS_GetServableState(server, "broken", 1, &state));
  EXPECT_EQ(state, OVMS_STATE_LOADING_FAILED);
  ok(OVMS_GetServableState(server, "plus_1", 0, &state));
  EXPECT_EQ(state, OVMS_STATE_AVAILABLE);
  EXPECT_EQ(read(OVMS_GetServableState(server, "plus_1", 2, &state)).code, PORTICO_NOT_FOUND);
  EXPECT_THAT(contents_of("server.log"), HasSubstr("warning: OVMS_ServerSettingsSetGrpcWorkers has no effect\n"));
  EXPECT_THAT(contents_of("server.log"), HasSubstr("error: model 'broken'"));
}

TEST_F(Ovms, KeepsCompiledModelsInTheCacheDir) {
  configure({entry("chain")});
  ok(OVMS_ServerSettingsSetCacheDir(settings, "compiled"));
  ok(start());
  EXPECT_FALSE(std::filesystem::is_empty("compiled"));
}

TEST_F(Ovms, ListensOnlyOnThePortsGiven) {
  ok(OVMS_ServerSettingsSetRestBindAddress(settings, " 127.0.0.1, 127.0.0.1"));
  ok(OVMS_ServerSettingsSetRestPort(settings, 65536));
  EXPECT_THAT(read(start()), says(PORTICO_INVALID_ARGUMENT, "65536"));

  auto holder = serve({});
  std::uint16_t port = 0;
  must(portico_server_listen(holder.get(), "127.0.0.1", 0, &port));
  ok(OVMS_ServerSettingsSetRestPort(settings, port));
  EXPECT_THAT(read(start()), says(PORTICO_UNAVAILABLE, "in use"));
  holder.reset();
  ok(start());
  EXPECT_THAT(ask_loopback(port, "GET /v2/models/plus_1/ready"), StartsWith("HTTP/1.1 200"));
  EXPECT_THAT(ask_loopback(port, "POST /v1/config/reload"), StartsWith("HTTP/1.1 20"));
}

TEST_F(Ovms, DescribesItself) {
  OVMS_Metadata* metadata = nullptr;
  ok(OVMS_ServerMetadata(server, &metadata));
  const char* text = nullptr;
  std::size_t size = 0;
  ok(OVMS_SerializeMetadataToString(metadata, &text, &size));
  EXPECT_THAT(std::string(text, size),
              MatchesRegex(R"(\{"name":"portico","version":"[0-9.]+","ov_version":"20[0-9.]+"\})"));
  OVMS_StringFree(text);
  ok(OVMS_MetadataFieldByPointer(metadata, "/version", &text, &size));
  EXPECT_STREQ(text, portico_version());
  OVMS_StringFree(text);
  EXPECT_THAT(read(OVMS_MetadataFieldByPointer(metadata, "name", &text, &size)), says(PORTICO_NOT_FOUND, "/name"));
  ok(OVMS_ServerMetadataDelete(metadata));
}

TEST_F(Ovms, DescribesTensorsInTheOrderOfTheirNamesWithTheirRanges) {
  configure({entry("sum_and_difference"), entry("plus_1") + R"-(, "shape": "(1:8,2)")-"});
  ok(start());
  const auto describe = [&](const char* model, auto count_of, auto tensor_of) {
    std::unique_ptr<OVMS_ServableMetadata, Delete> metadata;
    ok(OVMS_GetServableMetadata(server, model, 1, std::out_ptr(metadata)));
    std::uint32_t count = 0;
    ok(count_of(metadata.get(), &count));
    std::vector<std::string> lines;
    while (lines.size() < count) {
      const char* name = nullptr;
      OVMS_DataType type{};
      std::size_t rank = 0;
      std::int64_t* least = nullptr;
      std::int64_t* most = nullptr;
      ok(tensor_of(metadata.get(), lines.size(), &name, &type, &rank, &least, &most));
      EXPECT_EQ(type, OVMS_DATATYPE_FP32);
      lines.push_back(std::format("{} {} {}", name, std::span{least, rank}, std::span{most, rank}));
    }
    return lines;
  };
  EXPECT_THAT(describe("sum_and_difference", OVMS_ServableMetadataOutputCount, OVMS_ServableMetadataOutput),
              ElementsAre("difference [-1, 2] [-1, 2]", "sum [-1, 2] [-1, 2]"));
  EXPECT_THAT(describe("plus_1", OVMS_ServableMetadataInputCount, OVMS_ServableMetadataInput),
              ElementsAre("x [1, 2] [8, 2]"));
}

TEST_F(Ovms, WritesToAnOutputsBufferAndReturnsTheOthersToo) {
  ok(start());
  const Request request = request_to("sum_and_difference", {"a", "b"});
  Floats buffer(4);
  const auto add_sum = [&](OVMS_DataType type, const Sizes& shape, std::size_t size) {
    read(OVMS_InferenceRequestRemoveOutput(request.get(), "sum"));
    ok(OVMS_InferenceRequestAddOutput(request.get(), "sum", type, shape.data(), shape.size()));
    ok(OVMS_InferenceRequestOutputSetData(request.get(), "sum", buffer.data(), size, OVMS_BUFFERTYPE_CPU, 0));
  };
  add_sum(OVMS_DATATYPE_FP32, {2, 2}, 16);
  const Response response = run(request);
  EXPECT_STREQ(Output(response, 0).name, "difference");
  EXPECT_THAT(Output(response, 0).values<float>(), ElementsAre(0, 0));
  EXPECT_EQ(Output(response, 1).data, buffer.data());
  EXPECT_THAT(Output(response, 1).values<float>(), ElementsAre(10, 14));

  add_sum(OVMS_DATATYPE_FP32, {1, 2}, 16);
  EXPECT_THAT(try_run(request), says(PORTICO_INVALID_ARGUMENT, "has 16 bytes, expected 8"));
  add_sum(OVMS_DATATYPE_I32, {1, 2}, 8);
  EXPECT_THAT(try_run(request), says(PORTICO_INVALID_ARGUMENT, "is FP32 [1, 2], but was added as INT32 [1, 2]"));
  add_sum(OVMS_DATATYPE_FP32, {2, 1}, 8);
  EXPECT_THAT(try_run(request), says(PORTICO_INVALID_ARGUMENT, "added as FP32 [2, 1]"));
  add_sum(OVMS_DATATYPE_FP32, {-1, 2}, 8);
  EXPECT_THAT(try_run(request), says(PORTICO_INVALID_ARGUMENT, "[-1, 2], which no tensor can have"));
  ok(OVMS_InferenceRequestOutputRemoveData(request.get(), "sum"));
  EXPECT_THAT(try_run(request), says(PORTICO_INVALID_ARGUMENT, "output 'sum' has no data"));
}

TEST_F(Ovms, CarriesArraysOfStdString) {
  configure({entry("identity_BYTES")});
  ok(start());
  const std::array<std::string, 2> texts{"", std::string(100, 'x')};
  const Request request = request_to("identity_BYTES", {});
  ok(OVMS_InferenceRequestAddInput(request.get(), "x", OVMS_DATATYPE_STRING, row.data(), 2));
  ok(OVMS_InferenceRequestInputSetData(request.get(), "x", texts.data(), sizeof texts, OVMS_BUFFERTYPE_CPU, 0));
  const Response response = run(request);
  EXPECT_EQ(Output(response, 0).type, OVMS_DATATYPE_STRING);
  EXPECT_THAT(Output(response, 0).values<std::string>(), ElementsAre(texts[0], texts[1]));
}

TEST_F(Ovms, CallsBackAsTheOriginalDoes) {
  configure({entry("plus_1")});
  ok(start());
  const Request request = request_to("plus_1", {"x"});
  EXPECT_THAT(read(OVMS_InferenceAsync(server, request.get())), says(PORTICO_INVALID_ARGUMENT, "no callback"));
  const Completions seen{request};
  const Response response = run(request);
  EXPECT_EQ(std::tuple(seen.count.load(), seen.last, seen.last_flag), std::tuple(1, response.get(), 0));

  ok(OVMS_InferenceAsync(server, request.get()));
  ASSERT_TRUE(eventually([&] { return seen.count == 2; }));
  EXPECT_THAT(Output(Response{seen.last}, 0).size, 8);

  float small = 0;
  ok(OVMS_InferenceRequestAddOutput(request.get(), "y", OVMS_DATATYPE_FP32, nullptr, 0));
  ok(OVMS_InferenceRequestOutputSetData(request.get(), "y", &small, sizeof small, OVMS_BUFFERTYPE_CPU, 0));
  ok(OVMS_InferenceAsync(server, request.get()));
  ASSERT_TRUE(eventually([&] { return seen.count == 3; }));
  EXPECT_EQ(std::tuple(seen.last, seen.last_flag), std::tuple(nullptr, 1));

  ok(OVMS_InferenceRequestRemoveInput(request.get(), "x"));
  EXPECT_THAT(read(OVMS_InferenceAsync(server, request.get())), says(PORTICO_INVALID_ARGUMENT, "'x' is missing"));
  EXPECT_THAT(try_run(request), says(PORTICO_INVALID_ARGUMENT, "'x' is missing"));
  OVMS_ServerDelete(server);
  EXPECT_EQ(std::tuple(seen.count.load(), seen.last, seen.last_flag), std::tuple(4, nullptr, 1));
}

TEST_F(Ovms, TakesMoreCallsThanPorticosOwnQueueWould) {
  constexpr int calls = 3000;
  ok(start());
  std::latch sent{1};
  const Request request = request_to("plus_1", {"x"});
  const auto hold_up = [](OVMS_InferenceResponse* response, std::uint32_t, void* user) {
    static_cast<std::latch*>(user)->wait();
    OVMS_InferenceResponseDelete(response);
  };
  ok(OVMS_InferenceRequestSetCompletionCallback(request.get(), hold_up, &sent));
  int accepted = 0;
  while (accepted < calls && read(OVMS_InferenceAsync(server, request.get())).code == PORTICO_OK) ++accepted;
  sent.count_down();
  OVMS_ServerDelete(server);
  EXPECT_EQ(accepted, calls);
}

TEST_F(Ovms, MayBeDeletedWhileOtherThreadsUseIt) {
  const Request request = request_to("plus_1", {"x"});
  for (int round = 0; round < 3; ++round) {
    ok(start());
    std::atomic<int> answers = 0;
    const auto call = [&] {
      Verdict verdict;
      while (answers < 1'000'000 && (verdict = try_run(request)).code == PORTICO_OK) ++answers;
      EXPECT_THAT(verdict.code, AnyOf(PORTICO_OK, PORTICO_WRONG_STATE));
    };
    const std::array callers{std::jthread{call}, std::jthread{call}};
    EXPECT_TRUE(eventually([&] { return answers > 20; }));
    OVMS_ServerDelete(server);
  }
}

TEST_F(Ovms, RefusesCallsInTheWrongOrderAndDeviceBuffers) {
  const Request owner = request_to("plus_1", {"x"});
  OVMS_InferenceRequest* request = owner.get();
  const auto bind = [&](const char* name, int type, std::uint32_t device) {
    return read(
        OVMS_InferenceRequestInputSetData(request, name, values.data(), 8, static_cast<OVMS_BufferType>(type), device));
  };
  EXPECT_THAT(bind("x", OVMS_BUFFERTYPE_CPU, 0), says(PORTICO_INVALID_ARGUMENT, "has data already"));
  EXPECT_THAT(bind("z\n", OVMS_BUFFERTYPE_CPU, 0), says(PORTICO_NOT_FOUND, R"(input 'z\n' has not been added)"));
  ok(OVMS_InferenceRequestInputRemoveData(request, "x"));
  EXPECT_THAT(read(OVMS_InferenceRequestInputRemoveData(request, "x")), says(PORTICO_NOT_FOUND, "no data"));
  for (int type = OVMS_BUFFERTYPE_CPU_PINNED; type <= OVMS_BUFFERTYPE_HDDL; ++type) {
    EXPECT_THAT(bind("x", type, 0), says(PORTICO_UNSUPPORTED, "OVMS_BUFFERTYPE_CPU"));
  }
  EXPECT_THAT(bind("x", OVMS_BUFFERTYPE_CPU, 1), says(PORTICO_INVALID_ARGUMENT, "device 1"));
  EXPECT_EQ(bind("x", OVMS_BUFFERTYPE_CPU, 0).code, PORTICO_OK);

  const auto add = [&](const char* name, OVMS_DataType type) {
    return read(OVMS_InferenceRequestAddInput(request, name, type, row.data(), 2));
  };
  EXPECT_THAT(add("x", OVMS_DATATYPE_FP32), says(PORTICO_INVALID_ARGUMENT, "added already"));
  EXPECT_THAT(add("z", OVMS_DATATYPE_U4), says(PORTICO_UNSUPPORTED, "data type 13"));
  ok(OVMS_InferenceRequestAddParameter(request, "p", OVMS_DATATYPE_FP32, values.data(), 4));
  EXPECT_THAT(read(OVMS_InferenceRequestAddParameter(request, "p", OVMS_DATATYPE_FP32, values.data(), 4)),
              says(PORTICO_INVALID_ARGUMENT, "added already"));
  ok(OVMS_InferenceRequestRemoveParameter(request, "p"));
  EXPECT_EQ(read(OVMS_InferenceRequestRemoveParameter(request, "p")).code, PORTICO_NOT_FOUND);
  EXPECT_EQ(read(OVMS_ServerSetGlobalVADisplay(server, request)).code, PORTICO_UNSUPPORTED);
  EXPECT_EQ(read(OVMS_ServerSettingsSetLogLevel(settings, static_cast<OVMS_LogLevel>(5))).code,
            PORTICO_INVALID_ARGUMENT);
}

TEST_F(Ovms, ChecksEveryRequiredPointer) {
  ok(start());
  const Request owner = request_to("plus_1", {"x"});
  const Response response = run(owner);
  OVMS_InferenceRequest* request = owner.get();
  std::unique_ptr<OVMS_ServableMetadata, Delete> metadata;
  ok(OVMS_GetServableMetadata(server, "plus_1", 0, std::out_ptr(metadata)));
  ok(OVMS_InferenceRequestAddOutput(request, "x", OVMS_DATATYPE_FP32, row.data(), 2));

  const auto each = [](auto function, auto... arguments) {
    for (OVMS_Status* status : call_with_each_null(function, arguments...)) {
      EXPECT_THAT(read(status), says(PORTICO_INVALID_ARGUMENT, "is null"));
    }
  };
  auto* const count = place<std::uint32_t>();
  auto* const name = place<const char*>();
  auto* const type = place<OVMS_DataType>();
  auto* const size = place<std::size_t>();
  each(OVMS_ApiVersion, count, count);
  each(OVMS_ServerNew, place<OVMS_Server*>());
  each(OVMS_ServerSettingsNew, place<OVMS_ServerSettings*>());
  each(OVMS_ModelsSettingsNew, place<OVMS_ModelsSettings*>());
  each(OVMS_ServerSettingsSetGrpcPort, settings, 0);
  each(OVMS_ServerSettingsSetGrpcBindAddress, settings, "127.0.0.1");
  each(OVMS_ServerSettingsSetCacheDir, settings, "cache");
  each(OVMS_ModelsSettingsSetConfigPath, models, "config.json");
  each(OVMS_ServerStartFromConfigurationFile, server, settings, models);
  each(OVMS_ServerLive, server, place<bool>());
  each(OVMS_ServerMetadata, server, place<OVMS_Metadata*>());
  each(OVMS_GetServableState, server, "plus_1", 0, place<OVMS_ServableState>());
  each(OVMS_GetServableMetadata, server, "plus_1", 0, place<OVMS_ServableMetadata*>());
  each(OVMS_ServableMetadataInput, metadata.get(), 0, name, type, size, place<std::int64_t*>(), place<std::int64_t*>());
  each(OVMS_InferenceRequestNew, place<OVMS_InferenceRequest*>(), server, "plus_1", 0);
  each(OVMS_InferenceRequestAddInput, request, "z", OVMS_DATATYPE_FP32, row.data(), 2);
  each(OVMS_InferenceRequestOutputSetData, request, "x", size, 8, OVMS_BUFFERTYPE_CPU, 0);
  ok(OVMS_InferenceRequestRemoveOutput(request, "x"));
  each(OVMS_InferenceRequestRemoveInput, request, "x");
  each(OVMS_InferenceRequestAddParameter, request, "p", OVMS_DATATYPE_U64, size, 8);
  each(OVMS_Inference, server, request, place<OVMS_InferenceResponse*>());
  each(OVMS_InferenceResponseOutputCount, response.get(), count);
  each(OVMS_InferenceResponseOutput, response.get(), 0, name, type, place<const std::int64_t*>(), size,
       place<const void*>(), size, place<OVMS_BufferType>(), count);
  const Completions seen{owner};
  each(OVMS_InferenceAsync, server, request);
  EXPECT_EQ(seen.count, 0);
}

}  // namespace
}  // namespace portico::testing::ovms
