#pragma once

// What the server and a worker say to each other. A message is one or more records. Numbers are little-endian, and
// each line here is padded to a multiple of 16 bytes:
//
//   u8 kind, u8 flags, 2 unused, u32 count of tensors, u64 size of details, u64 id, details (JSON, or nothing)
//   for each tensor:  u8 type, u8 is_text, u8 rank, 1 unused, u32 size of name, u64 size of data, i64 sizes, name
//                     data

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/result.h"
#include "tensor/tensor.h"

namespace portico::python {

/// Whoever asks chooses the id.
enum class Kind : std::uint8_t {
  load = 1,  ///< The server's first message, unless that is the next.
  describe,
  call,     ///< A request, in either direction. The server sends a batch as one message.
  answer,   ///< To any of the above, or to a `control`.
  free,     ///< The worker can take another batch.
  state,    ///< The server's news of a call. With no flag, there is none to remember any more.
  ready,    ///< The server asks whether the model is, and the worker replies with a flag.
  control,  ///< The worker asks to load, unload or check a model.
  taken,    ///< The worker has read one more response to its call.
  cancel,   ///< The worker has no use for its call.
};

// An answer's details are its error if it failed, and otherwise its response's parameters.
inline constexpr std::uint8_t has_response = 1;
inline constexpr std::uint8_t ends = 2;
inline constexpr std::uint8_t failed = 4;

// Of a worker's call.
inline constexpr std::uint8_t takes_stream = 1;
inline constexpr std::uint8_t blocks = 2;  ///< The batch being executed cannot end before it does.

// Of a state.
inline constexpr std::uint8_t cancelled = 1;
inline constexpr std::uint8_t held = 2;  ///< Its caller is behind, so no more responses should come for now.

struct Outgoing {
  Kind kind;
  std::uint8_t flags = 0;
  std::uint64_t id = 0;
  std::string details;
  std::span<const NamedTensor> tensors;
};

struct Incoming {
  Kind kind;
  std::uint8_t flags = 0;
  std::uint64_t id = 0;
  std::string_view details;
  Result<std::vector<NamedTensor>> tensors;  ///< A model may make one that the server cannot take.

  auto has(std::uint8_t flag) const -> bool { return (flags & flag) != 0; }
};

auto encoded_size(std::span<const Outgoing> records) -> std::size_t;

/// `message` must have the encoded size.
void encode(std::span<const Outgoing> records, MutableBytes message);

/// Removes the first record from a message, which nothing else may be able to change. It checks everything but the
/// kind and the details, which borrow from the message.
auto take_record(SharedBytes& message) -> Result<Incoming>;

/// For anything that no working worker sends.
auto breach(std::string_view what) -> Failure;

}  // namespace portico::python
