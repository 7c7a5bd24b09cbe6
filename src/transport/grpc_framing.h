#pragma once

// gRPC's encodings on top of HTTP/2: length-prefixed messages, time-outs and statuses.

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "base/byte_queue.h"
#include "base/clock.h"
#include "base/result.h"
#include "transport/compression.h"
#include "transport/intake.h"

namespace portico::transport {

/// A flag for compression, then the message's length in 32 bits, big-endian.
using GrpcPrefix = std::array<unsigned char, 5>;

struct GrpcFrame {
  GrpcPrefix prefix;
  ByteQueue message;
};

/// The largest message that clients can parse.
inline constexpr std::size_t largest_grpc_message = (1UZ << 31) - 1;

auto frame_message(ByteQueue message, Encoding encoding) -> GrpcFrame;

/// Cuts a call's incoming bytes, however they are split, into messages.
class GrpcDeframer {
 public:
  struct Message {
    Payload payload;
    bool compressed;
  };

  explicit GrpcDeframer(const Services& services) : services_{&services} {}

  /// Consumes `rest` up to the end of the next message, or all of it. Do not call it again after a failure.
  auto next(Bytes& rest) -> Result<std::optional<Message>>;

  auto bytes_due() const -> std::size_t { return intake_ ? intake_->missing() : 0; }
  auto mid_message() const -> bool { return prefix_size_ > 0; }

 private:
  auto declared_size() const -> std::size_t;

  const Services* services_;
  GrpcPrefix prefix_{};
  std::size_t prefix_size_ = 0;
  std::optional<Intake> intake_;
};

/// The value of a grpc-timeout header, such as "250m".
auto parse_grpc_timeout(std::string_view text) -> Result<std::chrono::duration<double>>;

auto grpc_status_of(Errc code) -> std::string_view;

/// Percent-encodes a status text, cut short where clients would drop the trailers for their size.
auto encode_grpc_message(std::string_view text) -> std::string;

}  // namespace portico::transport
