#pragma once

// What a gRPC handler sees. Messages are plain bytes here; protobuf belongs to the protocols.

#include <functional>
#include <stop_token>
#include <utility>

#include "base/byte_queue.h"
#include "base/caller.h"
#include "base/clock.h"
#include "base/result.h"
#include "transport/compression.h"
#include "transport/grpc_framing.h"
#include "transport/payload.h"
#include "transport/return_path.h"

namespace portico::transport {

/// The connection's end of a `GrpcCall`.
class GrpcReceiver {
 public:
  virtual ~GrpcReceiver() = default;
  virtual void on_reply(GrpcFrame frame) = 0;
  virtual void on_finish(const Result<void>& status) = 0;
};

/// Answers one call from any thread. What one thread sends keeps its order. Once the call has ended, by `finish`,
/// its deadline or the client's leaving, it is cancelled and anything more is dropped.
class GrpcCall {
 public:
  GrpcCall(ReturnPath<GrpcReceiver> path, Caller caller, TimePoint deadline, Encoding encoding)
      : path_{std::move(path)}, caller_{std::move(caller)}, deadline_{deadline}, encoding_{encoding} {}

  auto caller() const -> const Caller& { return caller_; }
  auto loop() const -> Loop& { return path_.loop(); }
  auto cancellation() const -> const std::stop_token& { return path_.gone(); }
  auto deadline() const -> TimePoint { return deadline_; }

  /// Readies a message for `send`, compressing it on the calling thread if the client compresses its own.
  auto frame(ByteQueue message) const -> GrpcFrame { return frame_message(std::move(message), encoding_); }

  void send(GrpcFrame frame) const;
  void finish(Result<void> status) const;
  void refuse(const Error& error) const { finish(Failure{error}); }

  /// Ends a unary call.
  void reply(Result<ByteQueue> message) const;

 private:
  ReturnPath<GrpcReceiver> path_;
  Caller caller_;
  TimePoint deadline_;
  Encoding encoding_;
};

/// Takes the messages of a streaming call, on the call's loop.
class GrpcReader {
 public:
  virtual ~GrpcReader() = default;

  /// While false, messages wait and the client's flow-control window is not reopened. Asked again after each send.
  virtual auto ready() const -> bool { return true; }

  virtual void on_message(Payload message) = 0;

  /// The client has no more to send.
  virtual void on_end() = 0;

  /// The server is stopping: finish the call once the messages taken so far are answered.
  virtual void on_drain() = 0;

  /// The client keeps up: little of what has been sent is still in the server. Send nothing from here.
  virtual void on_room() {}

  /// Set by the connection. Call it if `ready` may have turned true with nothing sent.
  std::function<void()> resume_reading = [] {};
};

/// The status of a streaming call that a drain cuts short.
inline auto server_stopping() -> Failure { return fail(Errc::unavailable, "the server is stopping; call again"); }

}  // namespace portico::transport
