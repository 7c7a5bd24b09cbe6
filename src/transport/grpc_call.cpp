#include "transport/grpc_call.h"

namespace portico::transport {

void GrpcCall::send(GrpcFrame frame) const {
  path_.dispatch([frame = std::move(frame)](GrpcReceiver& receiver) mutable { receiver.on_reply(std::move(frame)); });
}

void GrpcCall::finish(Result<void> status) const {
  path_.dispatch([status = std::move(status)](GrpcReceiver& receiver) { receiver.on_finish(status); });
}

void GrpcCall::reply(Result<ByteQueue> message) const {
  if (!message) {
    finish(Failure{std::move(message).error()});
    return;
  }
  path_.dispatch([framed = frame(*std::move(message))](GrpcReceiver& receiver) mutable {
    receiver.on_reply(std::move(framed));
    receiver.on_finish({});
  });
}

}  // namespace portico::transport
