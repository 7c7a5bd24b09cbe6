#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include <absl/container/inlined_vector.h>

#include "serving/job.h"
#include "serving/stage.h"

namespace portico {

/// A job that is answered by calls to other stages. It ends once no call is left, with the first failure if there was
/// one, so borrowed inputs are safe.
///
/// It has no thread. Whichever thread brings an answer acts on it, unless another is already acting and so takes it
/// over. The virtual functions therefore run one at a time, and calls that are answered at once do not deepen the
/// stack.
class Delegation : public std::enable_shared_from_this<Delegation> {
 public:
  explicit Delegation(Job job) : job_{std::move(job)} {}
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

  /// Makes the first calls.
  virtual auto begin() -> Result<void> = 0;

  /// Gets every answer, also after a failure, and may make more calls.
  virtual auto take(std::size_t tag, Result<Response> response) -> Result<void> = 0;

  /// Called last, unless something has failed.
  virtual auto conclude() -> Result<Response> = 0;

  void receive(Answer answer);
  auto next_answer() -> std::optional<Answer>;
  void act();
  void note(Result<void> outcome);

  Job job_;
  std::thread::id callers_thread_ = std::this_thread::get_id();
  std::size_t open_calls_ = 0;
  std::optional<Error> failure_;

  std::mutex mutex_;
  absl::InlinedVector<Answer, 2> answers_;
  bool is_acting_ = true;
};

/// Takes an output out of a response. A model that is not native may have left it out.
auto take_output(Response& response, std::string_view name) -> Result<Tensor>;

}  // namespace portico
