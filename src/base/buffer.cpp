#include "base/buffer.h"

#include <algorithm>
#include <bit>
#include <iterator>
#include <mutex>
#include <new>
#include <vector>

namespace portico {
namespace {

constexpr std::size_t smallest_pooled = 64UZ << 10;
constexpr std::size_t largest_pooled = 32UZ << 20;
constexpr std::size_t most_idle_bytes = 64UZ << 20;

/// Keeps recently freed blocks. The newest is reused first, since it may still be in a cache.
class BlockPool {
 public:
  auto take(std::size_t size) -> std::byte* {
    {
      const std::scoped_lock lock{mutex_};
      const auto newest = std::ranges::find(idle_.rbegin(), idle_.rend(), size, &MutableBytes::size);
      if (newest != idle_.rend()) {
        std::byte* block = newest->data();
        idle_.erase(std::next(newest).base());
        idle_bytes_ -= size;
        return block;
      }
    }
    return static_cast<std::byte*>(::operator new(size));
  }

  void give_back(MutableBytes block) {
    const std::scoped_lock lock{mutex_};
    idle_.push_back(block);
    idle_bytes_ += block.size();
    auto oldest = idle_.begin();
    for (; idle_bytes_ > most_idle_bytes; ++oldest) {
      idle_bytes_ -= oldest->size();
      ::operator delete(oldest->data());
    }
    idle_.erase(idle_.begin(), oldest);
  }

 private:
  std::mutex mutex_;
  std::vector<MutableBytes> idle_;
  std::size_t idle_bytes_ = 0;
};

auto pool() -> BlockPool& {
  static auto& instance = *new BlockPool;  // Never destroyed: a buffer may outlive static objects.
  return instance;
}

/// Four sizes to each doubling, so that requests of similar size share blocks.
auto size_class(std::size_t size) -> std::size_t {
  const std::size_t step = std::bit_floor(size) / 4;
  return (size + step - 1) / step * step;
}

// NOLINTBEGIN(modernize-avoid-c-arrays)
auto allocate_block(std::size_t size) -> std::shared_ptr<std::byte[]> {
  if (size < smallest_pooled || size > largest_pooled) return std::make_shared_for_overwrite<std::byte[]>(size);
  size = size_class(size);
  return {pool().take(size), [size](std::byte* block) { pool().give_back({block, size}); }};
}
// NOLINTEND(modernize-avoid-c-arrays)

}  // namespace

auto Buffer::allocate(std::size_t size, std::size_t aligned_offset) -> Buffer {
  auto block = allocate_block(alignment + size + padding);
  const std::size_t shift = -(reinterpret_cast<std::uintptr_t>(block.get()) + aligned_offset) % alignment;
  const MutableBytes view{block.get() + shift, size};
  block[static_cast<std::ptrdiff_t>(shift + size)] = std::byte{};
  return {view, std::move(block)};
}

auto Buffer::copy_of(Bytes bytes) -> Buffer {
  Buffer copy = allocate(bytes.size());
  std::ranges::copy(bytes, copy.view.begin());
  return copy;
}

}  // namespace portico
