#pragma once

#include <functional>

#include "transport/grpc_call.h"

namespace portico::transport {

/// A reader whose replies are not paced by its client's messages, so that it must know when the client keeps up.
class PacedReader : public GrpcReader {
 public:
  /// Little of what has been sent is still in the server. It must send nothing from here.
  virtual void on_room() = 0;

  /// Set by the connection.
  std::function<void()> on_ready;

 protected:
  /// For when it may have become `ready` without sending anything.
  void resume_reading() const {
    if (on_ready) on_ready();
  }
};

}  // namespace portico::transport
