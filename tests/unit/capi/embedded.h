#pragma once

// Conveniences over portico.h, which is all that these tests see of the library.

#include <array>
#include <chrono>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <future>
#include <iterator>
#include <map>
#include <memory>
#include <ostream>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include <gmock/gmock.h>

#include "portico/portico.h"

namespace portico::testing {

struct Free {
  void operator()(portico_call* handle) const { portico_call_free(handle); }
  void operator()(portico_error* handle) const { portico_error_free(handle); }
  void operator()(portico_index* handle) const { portico_index_free(handle); }
  void operator()(portico_metadata* handle) const { portico_metadata_free(handle); }
  void operator()(portico_request* handle) const { portico_request_free(handle); }
  void operator()(portico_response* handle) const { portico_response_free(handle); }
  void operator()(portico_server* handle) const { EXPECT_EQ(portico_server_free(handle), nullptr); }
  void operator()(portico_settings* handle) const { portico_settings_free(handle); }
  void operator()(char* text) const { portico_text_free(text); }
};

template <class T>
using Handle = std::unique_ptr<T, Free>;

/// An error's code and message.
struct Verdict {
  portico_code code = PORTICO_OK;
  std::string message;

  friend auto operator<<(std::ostream& out, const Verdict& verdict) -> std::ostream& {
    return out << verdict.code << ": " << verdict.message;
  }
};

inline auto verdict_of(portico_error* error) -> Verdict {
  const Handle<portico_error> owned{error};
  return {portico_error_code(error), portico_error_message(error)};
}

inline auto says(portico_code code, const std::string& words) -> ::testing::Matcher<Verdict> {
  using ::testing::Field;
  return ::testing::AllOf(Field(&Verdict::code, code), Field(&Verdict::message, ::testing::HasSubstr(words)));
}

inline void must(portico_error* error) {
  if (error) throw std::runtime_error{verdict_of(error).message};
}

inline auto eventually(const auto& holds) -> bool {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + 60s;
  while (!holds()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(200us);
  }
  return true;
}

/// The folder of a model of make_models.py.
inline auto generated(std::string_view name) -> std::string { return std::filesystem::path{MODEL_FOLDER} / name; }
inline auto committed(std::string_view path) -> std::string { return std::filesystem::path{SOURCE_FOLDER} / path; }

inline auto contents_of(const std::filesystem::path& path) -> std::string {
  std::ifstream file{path, std::ios::binary};
  return {std::istreambuf_iterator{file}, {}};
}

/// Gives the model "plus", in the working directory, a version that adds `amount`.
inline void publish_plus(std::int64_t version, std::int64_t amount) {
  std::filesystem::create_directory("plus");
  std::filesystem::copy(generated("plus_" + std::to_string(amount) + "/1"), "unfinished");
  std::filesystem::rename("unfinished", "plus/" + std::to_string(version));
}

inline auto serve(const std::vector<std::string>& sources, const std::map<std::string, double>& numbers = {},
                  const char* engine = nullptr) -> Handle<portico_server> {
  Handle<portico_settings> settings;
  must(portico_settings_new(std::out_ptr(settings)));
  must(portico_settings_set_number(settings.get(), "poll-interval", 0));
  for (const auto& [name, value] : numbers) must(portico_settings_set_number(settings.get(), name.c_str(), value));
  if (engine) must(portico_settings_set_text(settings.get(), "engine", engine));
  Handle<portico_server> server;
  must(portico_server_new(settings.get(), std::out_ptr(server)));
  for (const std::string& source : sources) must(portico_server_add_source(server.get(), source.c_str()));
  return server;
}

inline auto state_of(const portico_server* server, const char* model, const char* version = nullptr) -> portico_state {
  portico_state state{};
  must(portico_server_state(server, model, version, &state));
  return state;
}

inline auto request_for(const char* model, const char* version = nullptr) -> Handle<portico_request> {
  Handle<portico_request> request;
  must(portico_request_new(model, version, std::out_ptr(request)));
  return request;
}

using Sizes = std::vector<std::int64_t>;
using Floats = std::vector<float>;

inline void set_floats(portico_request* request, const char* name, const Sizes& shape, std::span<const float> values) {
  must(portico_request_set_input(request, name, PORTICO_TYPE_FP32, shape.data(), shape.size(), values.data(),
                                 values.size_bytes()));
}

inline void set_picture(portico_request* request, const char* name, const std::string& file) {
  const std::int64_t one = 1;
  const char* data = file.data();
  const std::size_t size = file.size();
  must(portico_request_set_strings(request, name, &one, 1, &data, &size, 1));
}

/// For a model that adds to its input, which here is [[10, 20]].
inline auto plus_request(const char* model = "plus_1", const char* version = nullptr) -> Handle<portico_request> {
  static constexpr std::array values{10.F, 20.F};
  auto request = request_for(model, version);
  set_floats(request.get(), "x", {1, 2}, values);
  return request;
}

inline auto infer(portico_server* server, const portico_request* request) -> Handle<portico_response> {
  Handle<portico_response> response;
  must(portico_infer(server, request, std::out_ptr(response)));
  return response;
}

inline auto try_infer(portico_server* server, const portico_request* request) -> Verdict {
  Handle<portico_response> response;
  return verdict_of(portico_infer(server, request, std::out_ptr(response)));
}

inline auto output_of(const Handle<portico_response>& response, const char* name) -> const portico_tensor* {
  const portico_tensor* tensor = nullptr;
  must(portico_response_find_output(response.get(), name, &tensor));
  return tensor;
}

inline auto shape_of(const portico_tensor* tensor) -> Sizes {
  return {portico_tensor_shape(tensor), portico_tensor_shape(tensor) + portico_tensor_rank(tensor)};
}

inline auto bytes_of(const portico_tensor* tensor) -> std::string_view {
  return {static_cast<const char*>(portico_tensor_data(tensor)), portico_tensor_size(tensor)};
}

inline auto floats_of(const Handle<portico_response>& response, const char* name = "y") -> Floats {
  const std::string_view bytes = bytes_of(output_of(response, name));
  Floats values(bytes.size() / sizeof(float));
  if (!values.empty()) std::memcpy(values.data(), bytes.data(), bytes.size());
  return values;
}

struct Answer {
  Handle<portico_response> response;
  Handle<portico_error> error;

  auto verdict() -> Verdict { return verdict_of(error.release()); }
};

/// Sends the request, and has `then(Answer)` called back.
template <class Then>
auto send(portico_server* server, const portico_request* request, Then then, portico_call** call = nullptr)
    -> portico_error* {
  const auto callback = [](void* user, portico_response* response, portico_error* error) {
    EXPECT_NE(response == nullptr, error == nullptr);
    (*std::unique_ptr<Then>{static_cast<Then*>(user)})(
        Answer{Handle<portico_response>{response}, Handle<portico_error>{error}});
  };
  auto* user = new Then{std::move(then)};
  portico_error* error = portico_infer_async(server, request, callback, user, call);
  if (error) delete user;
  return error;
}

inline auto answer_to(portico_server* server, const portico_request* request, portico_call** call = nullptr)
    -> std::future<Answer> {
  std::promise<Answer> promise;
  auto future = promise.get_future();
  must(send(
      server, request, [promise = std::move(promise)](Answer answer) mutable { promise.set_value(std::move(answer)); },
      call));
  return future;
}

/// Keeps one worker inside a callback, so that on a server with one thread other requests wait.
class BusyWorker {
 public:
  BusyWorker(portico_server* server, const portico_request* request) {
    std::promise<void> arrival;
    auto arrived = arrival.get_future();
    must(send(server, request, [arrival = std::move(arrival), leave = release_.get_future()](Answer) mutable {
      arrival.set_value();
      leave.wait();
    }));
    arrived.wait();
  }

  ~BusyWorker() { release(); }

  void release() {
    if (!std::exchange(is_released_, true)) release_.set_value();
  }

 private:
  std::promise<void> release_;
  bool is_released_ = false;
};

}  // namespace portico::testing
