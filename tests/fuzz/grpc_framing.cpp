// The input is one byte, which gives the size of the pieces, and then the bytes of a call.

#include "transport/grpc_framing.h"

#include <algorithm>
#include <string>
#include <vector>

#include "fuzzer.h"
#include "support/manual_executor.h"
#include "transport/router.h"

namespace portico::fuzzing {
namespace {

constexpr std::size_t largest_message = 64UZ << 10;

struct Stream {
  std::vector<std::string> messages;  ///< Each after its flag for compression.
  bool is_refused = false;

  auto operator==(const Stream&) const -> bool = default;
};

auto read_whole(std::string_view rest) -> Stream {
  Stream stream;
  while (rest.size() >= 5) {
    std::size_t size = 0;
    for (const unsigned char digit : rest.substr(1, 4)) size = size << 8 | digit;
    stream.is_refused = (rest[0] != 0 && rest[0] != 1) || size > largest_message;
    if (stream.is_refused || rest.size() < 5 + size) break;
    stream.messages.push_back(std::string{rest[0]}.append(rest.substr(5, size)));
    rest.remove_prefix(5 + size);
  }
  return stream;
}

auto read_in_pieces(Bytes rest, std::size_t piece_size, const transport::Services& services) -> Stream {
  Stream stream;
  transport::GrpcDeframer deframer{services};
  for (Bytes piece; !piece.empty() || !rest.empty();) {
    if (piece.empty()) piece = take_up_to(rest, piece_size);
    const auto next = deframer.next(piece);
    stream.is_refused = !next;
    if (stream.is_refused) break;
    if (!*next) continue;
    const auto& [payload, compressed] = **next;
    stream.messages.push_back(std::string{static_cast<char>(compressed)}.append(as_text(payload.bytes.view)));
    if (!compressed) continue;
    const auto plain = transport::decompress(payload.bytes.view, transport::Intake{services});
    PORTICO_CHECK(!plain || plain->bytes.view.size() <= largest_message);
  }
  return stream;
}

void try_as_header(std::string_view text) {
  const auto timeout = transport::parse_grpc_timeout(text);
  PORTICO_CHECK(!timeout || timeout->count() >= 0);
  const std::string status = transport::encode_grpc_message(text);
  PORTICO_CHECK(std::ranges::all_of(status, [](char letter) { return letter >= ' ' && letter <= '~'; }));
  PORTICO_CHECK(!status.starts_with(' ') && !status.ends_with(' '));
}

}  // namespace

void try_input(Bytes input) {
  if (input.empty()) return;
  const std::size_t piece_size = std::to_integer<std::size_t>(take_up_to(input, 1).front()) + 1;
  const transport::Router router;
  ByteBudget budget{4 * largest_message};
  testing::ManualExecutor pool;
  Lane workers{pool, 1};
  const transport::Services services{router, budget, workers, {.max_request_size = largest_message}};

  PORTICO_CHECK(read_in_pieces(input, piece_size, services) == read_whole(as_text(input)));
  PORTICO_CHECK(budget.used() == 0);
  try_as_header(as_text(input).substr(0, piece_size));
}

}  // namespace portico::fuzzing
