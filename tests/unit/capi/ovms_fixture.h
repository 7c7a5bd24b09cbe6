#pragma once

// Conveniences over ovms.h.

#include <format>
#include <initializer_list>

#include "capi/embedded.h"
#include "capi/null_arguments.h"
#include "ovms.h"
#include "repository/in_folder.h"

namespace portico::testing::ovms {

inline auto read(OVMS_Status* status) -> Verdict {
  if (!status) return {};
  std::uint32_t code = 0;
  const char* details = nullptr;
  OVMS_StatusCode(status, &code);
  OVMS_StatusDetails(status, &details);
  Verdict verdict{static_cast<portico_code>(code), details};
  OVMS_StatusDelete(status);
  return verdict;
}

inline void ok(OVMS_Status* status) {
  if (status) throw std::runtime_error{read(status).message};
}

struct Delete {
  void operator()(OVMS_InferenceRequest* object) const { OVMS_InferenceRequestDelete(object); }
  void operator()(OVMS_InferenceResponse* object) const { OVMS_InferenceResponseDelete(object); }
  void operator()(OVMS_ServableMetadata* object) const { OVMS_ServableMetadataDelete(object); }
};
using Request = std::unique_ptr<OVMS_InferenceRequest, Delete>;
using Response = std::unique_ptr<OVMS_InferenceResponse, Delete>;

struct Output {
  Output(const Response& response, std::uint32_t position) {
    ok(OVMS_InferenceResponseOutput(response.get(), position, &name, &type, &shape, &rank, &data, &size,
                                    place<OVMS_BufferType>(), place<std::uint32_t>()));
  }

  template <class T>
  auto values() const -> std::span<const T> {
    return {static_cast<const T*>(data), size / sizeof(T)};
  }

  const char* name = nullptr;
  OVMS_DataType type{};
  const std::int64_t* shape = nullptr;
  std::size_t rank = 0;
  const void* data = nullptr;
  std::size_t size = 0;
};

inline constexpr std::array<std::int64_t, 2> row{1, 2};
inline constexpr std::array values{5.F, 7.F};

struct Ovms : InFolder {
  Ovms() {
    ok(OVMS_ServerNew(&server));
    ok(OVMS_ServerSettingsNew(&settings));
    ok(OVMS_ModelsSettingsNew(&models));
    ok(OVMS_ServerSettingsSetLogLevel(settings, OVMS_LOG_WARNING));
    ok(OVMS_ModelsSettingsSetConfigPath(models, generated("config.json").c_str()));
  }

  ~Ovms() override {
    OVMS_ServerDelete(server);
    OVMS_ServerSettingsDelete(settings);
    OVMS_ModelsSettingsDelete(models);
  }

  /// Entries are the fields of each model's "config".
  void configure(std::initializer_list<std::string> entries) const {
    std::string list;
    for (const auto& entry : entries) list += std::format(R"({}{{"config": {{{}}}}})", list.empty() ? "" : ",", entry);
    write("config.json", std::format(R"({{"model_config_list": [{}]}})", list));
    ok(OVMS_ModelsSettingsSetConfigPath(models, "config.json"));
  }

  static auto entry(std::string_view name) -> std::string {
    return std::format(R"("name": "{}", "base_path": "{}")", name, generated(name));
  }

  auto start() const -> OVMS_Status* { return OVMS_ServerStartFromConfigurationFile(server, settings, models); }

  auto request_to(const char* model, std::initializer_list<const char*> inputs) const -> Request {
    Request request;
    ok(OVMS_InferenceRequestNew(std::out_ptr(request), server, model, 0));
    for (const char* name : inputs) {
      ok(OVMS_InferenceRequestAddInput(request.get(), name, OVMS_DATATYPE_FP32, row.data(), 2));
      ok(OVMS_InferenceRequestInputSetData(request.get(), name, values.data(), sizeof values, OVMS_BUFFERTYPE_CPU, 0));
    }
    return request;
  }

  auto run(const Request& request) const -> Response {
    Response response;
    ok(OVMS_Inference(server, request.get(), std::out_ptr(response)));
    return response;
  }

  auto try_run(const Request& request) const -> Verdict {
    Response response;
    return read(OVMS_Inference(server, request.get(), std::out_ptr(response)));
  }

  auto is_ready() const -> bool {
    bool live = false;
    bool ready = false;
    ok(OVMS_ServerLive(server, &live));
    ok(OVMS_ServerReady(server, &ready));
    EXPECT_EQ(live, ready);
    return ready;
  }

  OVMS_Server* server = nullptr;
  OVMS_ServerSettings* settings = nullptr;
  OVMS_ModelsSettings* models = nullptr;
};

}  // namespace portico::testing::ovms
