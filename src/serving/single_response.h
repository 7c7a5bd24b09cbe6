#pragma once

#include <memory>
#include <new>
#include <utility>

#include "backend/servable.h"
#include "base/byte_budget.h"
#include "serving/leased_tensor.h"

namespace portico {

/// A sink for callers that can take only one answer. It calls `on_answer(Result<Response>)` once.
template <class OnAnswer>
auto single_response(OnAnswer on_answer) -> std::unique_ptr<Sink> {
  class SingleResponse final : public Sink {
   public:
    explicit SingleResponse(OnAnswer&& callback) : on_answer_{std::move(callback)} {}

    void deliver(Response response) override {
      response_ = std::move(response);
      ++responses_;
    }

    void complete(Result<void> outcome) override {
      if (outcome && responses_ != 1) {
        outcome = fail(Errc::unsupported, "the model gave {} responses, but this call takes one; use a streaming call",
                       responses_);
      }
      on_answer_(std::move(outcome).transform([this] { return std::move(response_); }));
    }

   private:
    OnAnswer on_answer_;
    Response response_;
    int responses_ = 0;
  };
  return std::make_unique<SingleResponse>(std::move(on_answer));
}

/// The same, for an `on_answer` that only encodes and sends. If that runs out of memory, it is called again to say so.
/// `lease` and the outputs' are released first.
template <class OnAnswer>
auto single_reply(Lease lease, OnAnswer on_answer) -> std::unique_ptr<Sink> {
  return single_response(
      [lease = std::move(lease), on_answer = std::move(on_answer)](Result<Response>&& answer) mutable {
        lease.release();
        if (answer) drop_leases(answer->outputs);
        try {
          on_answer(std::move(answer));
        } catch (const std::bad_alloc&) {
          on_answer(Result<Response>{no_memory()});
        }
      });
}

}  // namespace portico
