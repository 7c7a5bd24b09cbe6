#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <utility>

#include "base/bytes.h"

namespace portico {

/// Writable memory on its way to becoming `SharedBytes`. Without an owner it is borrowed.
struct Buffer {
  static constexpr std::size_t alignment = 64;
  /// Allocated buffers may be read this far past their end, which lets parsers load whole vectors.
  /// The first of those bytes is zero.
  static constexpr std::size_t padding = 64;

  MutableBytes view;
  std::shared_ptr<const void> owner;

  /// Uninitialised memory whose byte at `aligned_offset` is aligned. Large blocks come from a pool, because
  /// faulting in fresh pages costs more than filling them. Callable from any thread.
  static auto allocate(std::size_t size, std::size_t aligned_offset = 0) -> Buffer;

  static auto copy_of(Bytes bytes) -> Buffer;

  template <class T>
  auto as() const -> std::span<T> {
    return {reinterpret_cast<T*>(view.data()), view.size() / sizeof(T)};
  }

  auto freeze() && -> SharedBytes { return {view, std::move(owner)}; }
};

}  // namespace portico
