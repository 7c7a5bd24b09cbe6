#include <memory>
#include <optional>
#include <stop_token>
#include <utility>

#include <absl/cleanup/cleanup.h>

#include "capi/call.h"
#include "capi/calling_context.h"
#include "serving/blocking_call.h"
#include "serving/single_response.h"

struct portico_call {
  std::stop_source cancellation;
};

namespace portico::capi {
namespace {

auto infer(portico_server& server, const portico_request& described, portico_response*& response) -> Outcome<> {
  const InsideHostCall inside;
  Call call;
  PORTICO_ASSIGN(Request request, call.begin(server, described));
  return call.finish(call_and_wait(call.model(), std::move(request)), response);
}

class AsyncCall : public std::enable_shared_from_this<AsyncCall> {
 public:
  AsyncCall(portico_server& server, portico_infer_callback callback, void* user)
      : server_{server}, callback_{callback}, user_{user} {}

  /// If it fails, the callback is never called. Once it succeeds, `handle` is the host's, who may have freed it
  /// already.
  auto start(const portico_request& described, const portico_call* handle) -> Outcome<> {
    const InsideHostCall inside;
    PORTICO_ASSIGN(Request request, call_.begin(server_, described));
    if (handle) {
      const std::stop_token giving_up = std::exchange(request.cancellation, handle->cancellation.get_token());
      cancel_on_stop_.emplace(giving_up, Cancel{handle->cancellation});
    }

    const AsyncCall* outer = std::exchange(starting, this);
    const absl::Cleanup restore = [outer] { starting = outer; };
    call_.model().submit(std::move(request), single_response([self = shared_from_this()](Result<Response>&& answer) {
                           self->on_answer(std::move(answer));
                         }));
    if (!refusal_) return {};
    portico_response* none = nullptr;
    return call_.finish(Failure{*std::move(refusal_)}, none);
  }

 private:
  struct Cancel {
    void operator()() const { std::stop_source{source}.request_stop(); }  // A copy, since the call may end in there.

    std::stop_source source;
  };

  /// Failures come on any thread: the alarm clock's, a socket's, or that of a host who is sending another request.
  /// None of those may run the host's code.
  void on_answer(Result<Response>&& answer) {
    if (!answer && starting == this) {
      refusal_ = std::move(answer).error();
    } else if (!answer || InsideHostCall::now()) {
      server_.messenger().post(
          [self = shared_from_this(), answer = std::move(answer)] mutable { self->call_back(std::move(answer)); });
    } else {
      call_back(std::move(answer));
    }
  }

  void call_back(Result<Response>&& answer) const noexcept {
    portico_response* response = nullptr;
    portico_error* error = guarded([&] { return call_.finish(std::move(answer), response); });
    const InsideCallback inside;
    callback_(user_, response, error);
  }

  static inline thread_local const AsyncCall* starting = nullptr;

  Call call_;  // Destroyed last, since it keeps the server.
  portico_server& server_;
  portico_infer_callback callback_;
  void* user_;
  std::optional<std::stop_callback<Cancel>> cancel_on_stop_;
  std::optional<Error> refusal_;  ///< Only the thread in `start` uses it.
};

}  // namespace
}  // namespace portico::capi

using namespace portico::capi;

auto portico_infer(portico_server* server, const portico_request* request, portico_response** response)
    -> portico_error* {
  return guarded([&] -> Outcome<> {
    PORTICO_REQUIRE_PLACE(response);
    PORTICO_REQUIRE(server);
    PORTICO_REQUIRE(request);
    PORTICO_TRY(check_may_wait("use the asynchronous call"));
    return infer(*server, *request, *response);
  });
}

auto portico_infer_async(portico_server* server, const portico_request* request, portico_infer_callback callback,
                         void* user, portico_call** call) -> portico_error* {
  portico_call* handle = nullptr;
  portico_error* error = guarded([&] -> Outcome<> {
    PORTICO_REQUIRE(server);
    PORTICO_REQUIRE(request);
    PORTICO_REQUIRE(callback);
    if (call) *call = handle = new portico_call;
    return std::make_shared<AsyncCall>(*server, callback, user)->start(*request, handle);
  });
  if (error && call) {
    *call = nullptr;
    delete handle;
  }
  return error;
}

void portico_call_cancel(portico_call* call) {
  const InsideHostCall inside;
  if (call) std::stop_source{call->cancellation}.request_stop();  // A copy, since the callback may free the handle.
}

void portico_call_free(portico_call* call) { delete call; }
