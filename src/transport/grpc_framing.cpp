#include "transport/grpc_framing.h"

#include <algorithm>
#include <cstdint>
#include <format>
#include <iterator>
#include <utility>

#include <boost/endian/conversion.hpp>

#include "base/text.h"

namespace portico::transport {

auto frame_message(ByteQueue message, Encoding encoding) -> GrpcFrame {
  const bool compressed = encoding != Encoding::identity && message.size() >= smallest_compressed;
  GrpcFrame frame{.prefix = {static_cast<unsigned char>(compressed)},
                  .message = compressed ? compress(std::move(message), encoding) : std::move(message)};
  boost::endian::store_big_u32(&frame.prefix[1], static_cast<std::uint32_t>(frame.message.size()));
  return frame;
}

auto GrpcDeframer::declared_size() const -> std::size_t { return boost::endian::load_big_u32(&prefix_[1]); }

auto GrpcDeframer::next(Bytes& rest) -> Result<std::optional<Message>> {
  if (!intake_) {
    const Bytes part = take_up_to(rest, prefix_.size() - prefix_size_);
    std::ranges::copy(part, std::as_writable_bytes(std::span{prefix_}).subspan(prefix_size_).begin());
    prefix_size_ += part.size();
    if (prefix_size_ < prefix_.size()) return std::nullopt;
    if (prefix_[0] > 1) {
      return invalid("a gRPC message starts with the byte {}, expected 0 or 1 and then its length", prefix_[0]);
    }
    // Tensor bytes come last in a message, so aligning its end aligns them for their type.
    intake_.emplace(*services_, declared_size());
    PORTICO_TRY(intake_->expect(declared_size()));
  }

  PORTICO_TRY(intake_->append(take_up_to(rest, intake_->missing())));
  if (intake_->missing() > 0) return std::nullopt;

  Message message{std::move(*intake_).take(), prefix_[0] == 1};
  intake_.reset();
  prefix_size_ = 0;
  return message;
}

auto parse_grpc_timeout(std::string_view text) -> Result<std::chrono::duration<double>> {
  constexpr std::string_view units = "HMSmun";
  constexpr std::array seconds_per_unit{3600.0, 60.0, 1.0, 1e-3, 1e-6, 1e-9};
  const std::size_t unit = text.empty() ? std::string_view::npos : units.find(text.back());
  const auto count = parse_number<std::uint64_t>(text.substr(0, text.size() - 1));
  if (unit == std::string_view::npos || !count) {
    return invalid("grpc-timeout is {}, expected digits and then one of the units {}", quote(text), units);
  }
  return std::chrono::duration<double>{static_cast<double>(*count) * seconds_per_unit[unit]};
}

auto grpc_status_of(Errc code) -> std::string_view {
  // clang-format off
  switch (code) {
    case Errc::cancelled:         return "1";
    case Errc::invalid_argument:  return "3";
    case Errc::deadline_exceeded: return "4";
    case Errc::not_found:         return "5";
    case Errc::permission_denied: return "7";
    case Errc::too_large:         return "8";
    case Errc::unsupported:       return "12";
    case Errc::internal:          return "13";
    case Errc::unavailable:       return "14";
    case Errc::unauthenticated:   return "16";
  }
  // clang-format on
  std::unreachable();
}

auto encode_grpc_message(std::string_view text) -> std::string {
  constexpr std::size_t longest = 4UZ << 10;
  std::string encoded;
  for (const unsigned char byte : as_utf8(text)) {
    const bool continues_character = (byte & 0xC0) == 0x80;
    if (encoded.size() >= longest && !continues_character) return encoded + "...";
    if (byte < ' ' || byte > '~' || byte == '%') {
      std::format_to(std::back_inserter(encoded), "%{:02X}", byte);
    } else {
      encoded += static_cast<char>(byte);
    }
  }
  // HTTP/2 forbids a space at either end of a header's value.
  if (encoded.ends_with(' ')) encoded.replace(encoded.size() - 1, 1, "%20");
  if (encoded.starts_with(' ')) encoded.replace(0, 1, "%20");
  return encoded;
}

}  // namespace portico::transport
