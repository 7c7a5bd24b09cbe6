#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>

namespace portico {

using Bytes = std::span<const std::byte>;
using MutableBytes = std::span<std::byte>;

inline auto as_bytes(std::string_view text) -> Bytes { return std::as_bytes(std::span{text}); }

inline auto as_text(Bytes bytes) -> std::string_view {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// Removes and returns the first `count` bytes of `rest`, or all of them if there are fewer.
inline auto take_up_to(Bytes& rest, std::size_t count) -> Bytes {
  const Bytes taken = rest.size() < count ? rest : rest.first(count);
  rest = rest.subspan(taken.size());
  return taken;
}

/// Read-only bytes and whatever keeps them alive. Without an owner they are borrowed.
struct SharedBytes {
  Bytes view;
  std::shared_ptr<const void> owner;

  /// `part` must lie within `view`.
  auto share(Bytes part) const -> SharedBytes { return {part, owner}; }
};

}  // namespace portico
