#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <thread>
#include <utility>
#include <vector>

#include <absl/container/inlined_vector.h>

#include "serving/job.h"
#include "serving/stage.h"

namespace portico {

/// A job that is answered by calls to other stages. It ends once no call is left, so borrowed inputs are safe. The
/// first failure cancels the other calls, and is the job's outcome.
///
/// It has no thread. Whichever thread brings an answer acts on it, unless another is already acting and so takes it
/// over. The virtual functions therefore run one at a time, and calls that are answered at once do not deepen the
/// stack.
class Delegation : public std::enable_shared_from_this<Delegation> {
 public:
  explicit Delegation(Job&& job) : job_{std::move(job)} {}
  Delegation(const Delegation&) = delete;
  auto operator=(const Delegation&) -> Delegation& = delete;
  virtual ~Delegation() = default;

  /// Call it once, on the thread that was handed the job.
  void run();

 protected:
  struct Call {
    std::size_t tag = 0;  ///< Comes back with the answer.
    std::vector<NamedTensor> inputs;
    std::vector<WantedOutput> outputs;
    bool may_use_callers_thread = true;
    bool is_alone = false;  ///< No other call is open, or will be made before this one is answered.
  };

  auto request() -> Request& { return job_.request; }
  auto has_failed() const -> bool { return failure_.has_value(); }
  auto open_calls() const -> std::size_t { return open_calls_; }

  /// The call inherits the request's priority, deadline and the like.
  void make(Call call, Stage& stage);

 private:
  struct Answer {
    std::size_t tag;
    Result<Response> response;
  };

  /// Cancels the calls whose answers are no longer wanted.
  struct CancelCalls {
    std::stop_source source;

    // A copy, since the last call's end frees this.
    void operator()() const { std::stop_source{source}.request_stop(); }
  };

  /// Makes the first calls.
  virtual auto begin() -> Result<void> = 0;

  /// Gets every answer, also after a failure, and may make more calls.
  virtual auto take(std::size_t tag, Result<Response> response) -> Result<void> = 0;

  /// Called after the last answer, unless something has failed.
  virtual auto conclude() -> Result<Response> = 0;

  /// Drops the tensors that it has kept, so that their room is free before the job ends.
  virtual void let_go() = 0;

  auto cancellation_of(const Call& call) -> std::stop_token;
  void receive(Answer answer);
  auto next_answer() -> std::optional<Answer>;
  void act();
  void note(Result<void> outcome);

  Job job_;
  std::thread::id callers_thread_ = std::this_thread::get_id();
  std::size_t open_calls_ = 0;
  std::optional<Error> failure_;

  // Made when calls first run side by side, so that a plain chain does not pay for them.
  std::stop_source calls_cancellation_{std::nostopstate};
  std::optional<std::stop_callback<CancelCalls>> on_cancellation_;

  std::mutex mutex_;
  absl::InlinedVector<Answer, 2> answers_;
  bool is_acting_ = true;
};

/// Takes an output out of a response. Only an optional one may be missing, which a model that is not native may not
/// heed.
auto take_output(Response& response, const TensorSpec& spec) -> Result<std::optional<Tensor>>;

}  // namespace portico
