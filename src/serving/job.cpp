#include "serving/job.h"

#include <utility>

namespace portico {

auto Job::is_abandoned() const -> bool {
  return request.cancellation.stop_requested() || (request.deadline != never && Clock::now() >= request.deadline);
}

auto Job::end_if_abandoned() -> bool {
  if (!is_abandoned()) return false;
  end(request.cancellation.stop_requested()
          ? fail(Errc::cancelled, "the request was cancelled before it ran")
          : fail(Errc::deadline_exceeded, "the request's deadline passed before it could run"));
  return true;
}

void Job::end(Result<Response> outcome) {
  request.inputs.clear();
  const std::unique_ptr<Sink> receiver = std::move(sink);
  receiver->complete(
      std::move(outcome).transform([&](Response&& response) { receiver->deliver(std::move(response)); }));
}

}  // namespace portico
