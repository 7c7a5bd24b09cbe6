#pragma once

#include <cstdint>
#include <memory>
#include <stop_token>
#include <string>
#include <variant>
#include <vector>

#include "backend/arrival.h"
#include "backend/signature.h"
#include "base/bytes.h"
#include "base/clock.h"
#include "base/executor.h"
#include "base/result.h"
#include "tensor/tensor.h"

namespace portico {

struct Parameter {
  std::string name;
  std::variant<bool, std::int64_t, std::uint64_t, double, std::string> value;
};

struct WantedOutput {
  std::string name;
  MutableBytes buffer;  ///< The caller's memory for the result, aligned for its type. Null leaves it to the server.
};

/// The models that are waiting for a request's answer, innermost first.
struct CallChain {
  std::string model;
  std::shared_ptr<const CallChain> outer;
};

/// What every protocol decodes into.
struct Request {
  std::string signature;  ///< Empty for the model's default.
  std::vector<NamedTensor> inputs;
  std::vector<WantedOutput> outputs;  ///< Empty for the usual ones: all, unless the model is a detector.
  std::vector<Parameter> parameters;
  std::uint64_t priority = 0;  ///< 1 goes first, then 2, and so on. 0 goes last.
  TimePoint deadline = never;
  std::stop_token cancellation;
  std::string id;                            ///< The client's name for it, if any.
  std::shared_ptr<const CallChain> callers;  ///< Null if it comes from a client.

  /// The event loop that is submitting this request, if it offers its own thread for very short work.
  /// Tasks posted to it run at the end of its current turn.
  Executor* caller_loop = nullptr;

  Arrival arrival;
};

struct Response {
  std::vector<NamedTensor> outputs;  ///< In the order asked for.
  bool last = true;                  ///< False if more responses may follow.
  std::vector<Parameter> parameters;

  /// Keep it until the response has left the server. By it, a model that streams waits for a slow reader.
  std::shared_ptr<const void> receipt;

  StageTimes times;
};

/// Receives the outcome of one request, on any thread but never on two at once.
class Sink {
 public:
  virtual ~Sink() = default;

  virtual void deliver(Response response) = 0;

  /// The last call. The request's borrowed inputs are no longer in use.
  virtual void complete(Result<void> outcome) = 0;
};

/// Anything that answers requests.
class Servable {
 public:
  virtual ~Servable() = default;

  virtual auto signature() const -> const Signature& = 0;

  /// Callable from any thread, and never blocks. Delivers zero or more responses, then completes exactly once, also
  /// on cancellation, and possibly before returning. The request must have been arranged to fit the signature.
  virtual void submit(Request request, std::unique_ptr<Sink> sink) = 0;
};

}  // namespace portico
