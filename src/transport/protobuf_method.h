#pragma once

// gRPC methods whose messages are small and answered at once.

#include <utility>

#include "base/text.h"
#include "transport/router.h"

namespace portico::transport {

inline auto malformed_message(std::string_view type) -> Failure {
  return invalid("the message is not a valid {}: its protobuf encoding is broken, or a string is not UTF-8", type);
}

template <class Message>
auto parse_message(const Payload& payload) -> Result<Message> {
  // They are parsed on an I/O thread, into objects many times their size.
  constexpr std::size_t largest = 64UZ << 10;
  Message message;
  if (payload.bytes.view.size() > largest) {
    return fail(Errc::too_large, "a {} may hold at most {}", message.GetTypeName(), describe_size(largest));
  }
  if (!message.ParseFromString(as_text(payload.bytes.view))) return malformed_message(message.GetTypeName());
  return message;
}

template <class Message>
auto serialize_message(const Message& message) -> ByteQueue {
  return ByteQueue{message.SerializeAsString()};
}

/// Wraps `answer`, which takes a `const Message&` and the caller, and returns a `Result` of the reply.
template <class Message, class Answer>
auto unary_method(Answer answer) -> GrpcUnaryHandler {
  return [answer = std::move(answer)](const Payload& payload, const GrpcCall& call) {
    call.reply(parse_message<Message>(payload)
                   .and_then([&](const Message& request) { return answer(request, call.caller()); })
                   .transform([](const auto& reply) { return serialize_message(reply); }));
  };
}

}  // namespace portico::transport
