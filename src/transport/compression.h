#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "base/byte_queue.h"
#include "base/result.h"
#include "transport/payload.h"

namespace portico::transport {

class Intake;

enum class Encoding { identity, gzip, deflate };

/// Compressing less than this saves nothing on the wire.
inline constexpr std::size_t smallest_compressed = 1024;

auto name_of(Encoding encoding) -> std::string_view;
auto encoding_named(std::string_view name) -> std::optional<Encoding>;

/// The best that an Accept-Encoding header allows: the highest weight, and the first among equals.
auto preferred_encoding(std::string_view accepted) -> Encoding;

/// Inflates gzip or zlib data into `intake`, stopping as soon as that refuses. It can be slow: call it on a worker.
auto decompress(Bytes compressed, Intake intake) -> Result<Payload>;

/// `encoding` must not be `identity`.
auto compress(ByteQueue plain, Encoding encoding) -> ByteQueue;

}  // namespace portico::transport
