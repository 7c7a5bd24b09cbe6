#include "serving/blocking_call.h"

#include <condition_variable>
#include <mutex>
#include <optional>
#include <utility>

#include "serving/admission.h"
#include "serving/single_response.h"

namespace portico {
namespace {

/// A `std::promise` that needs no allocation, and no system call if nobody waits yet.
class AnswerSlot {
 public:
  void put(Result<Response>&& answer) {
    const std::scoped_lock lock{mutex_};  // Held while notifying, since the waiter then destroys this.
    answer_ = std::move(answer);
    answered_.notify_one();
  }

  auto take() -> Result<Response> {
    std::unique_lock lock{mutex_};
    answered_.wait(lock, [this] { return answer_.has_value(); });
    return *std::move(answer_);
  }

 private:
  std::mutex mutex_;
  std::condition_variable answered_;
  std::optional<Result<Response>> answer_;
};

}  // namespace

auto call_and_wait(const ModelVersion& model, Request request) -> Result<Response> {
  AnswerSlot slot;
  admit(model, {.request = std::move(request),
                .sink = single_response([&slot](Result<Response>&& answer) { slot.put(std::move(answer)); }),
                .meter = model.meter.get(),
                .caller_waits = true});
  return slot.take();
}

}  // namespace portico
