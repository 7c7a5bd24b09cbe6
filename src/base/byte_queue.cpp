#include "base/byte_queue.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "base/check.h"

namespace portico {
namespace {

constexpr std::size_t smallest_shared = 4UZ << 10;
constexpr std::size_t longest_tail = 16UZ << 10;

}  // namespace

ByteQueue::ByteQueue(std::string text) : tail_{std::move(text)}, size_{tail_.size()} {
  if (size_ > longest_tail) seal_tail();
}

ByteQueue::ByteQueue(ByteQueue&& other) noexcept
    : sealed_{std::move(other.sealed_)},
      first_sealed_{std::exchange(other.first_sealed_, 0)},
      tail_{std::exchange(other.tail_, {})},
      tail_start_{std::exchange(other.tail_start_, 0)},
      size_{std::exchange(other.size_, 0)} {}

auto ByteQueue::operator=(ByteQueue&& other) noexcept -> ByteQueue& {
  sealed_ = std::exchange(other.sealed_, {});
  first_sealed_ = std::exchange(other.first_sealed_, 0);
  tail_ = std::exchange(other.tail_, {});
  tail_start_ = std::exchange(other.tail_start_, 0);
  size_ = std::exchange(other.size_, 0);
  return *this;
}

void ByteQueue::append(std::string_view text) {
  tail_ += text;
  size_ += text.size();
  if (tail_.size() > longest_tail) seal_tail();
}

void ByteQueue::append(const SharedBytes& bytes) {
  if (!bytes.owner || bytes.view.size() < smallest_shared) {
    append(as_text(bytes.view));
    return;
  }
  seal_tail();
  sealed_.push_back(bytes);
  size_ += bytes.view.size();
}

void ByteQueue::seal_tail() {
  if (tail_.empty()) return;
  auto text = std::make_shared<const std::string>(std::exchange(tail_, {}));
  const Bytes view = as_bytes(*text).subspan(std::exchange(tail_start_, 0));
  sealed_.push_back({view, std::move(text)});
}

template <class Visit>
void ByteQueue::consume(std::size_t count, Visit visit) {
  PORTICO_CHECK(count <= size_);
  size_ -= count;
  while (count > 0 && first_sealed_ < sealed_.size()) {
    SharedBytes& part = sealed_[first_sealed_];
    const Bytes taken = take_up_to(part.view, count);
    visit(part.share(taken));
    count -= taken.size();
    if (part.view.empty()) sealed_[first_sealed_++] = {};
  }
  if (2 * first_sealed_ > sealed_.size()) {
    sealed_.erase(sealed_.begin(), sealed_.begin() + static_cast<std::ptrdiff_t>(std::exchange(first_sealed_, 0)));
  }
  if (count == 0) return;
  visit(SharedBytes{as_bytes(tail_).subspan(tail_start_, count)});
  tail_start_ += count;
  if (tail_start_ == tail_.size()) {
    tail_.clear();
    tail_start_ = 0;
  }
}

void ByteQueue::move_to(ByteQueue& other, std::size_t count) {
  consume(count, [&](const SharedBytes& part) { other.append(part); });
}

void ByteQueue::drop(std::size_t count) {
  consume(count, [](const SharedBytes&) {});
}

auto ByteQueue::peek(std::span<Bytes> parts) const -> std::span<Bytes> {
  const auto sealed = std::span{sealed_}.subspan(first_sealed_);
  std::size_t filled = std::min(parts.size(), sealed.size());
  std::ranges::transform(sealed.first(filled), parts.begin(), &SharedBytes::view);
  if (filled < parts.size() && !tail_.empty()) parts[filled++] = as_bytes(tail_).subspan(tail_start_);
  return parts.first(filled);
}

auto ByteQueue::to_string() const -> std::string {
  std::string text;
  text.reserve(size_);
  for (const SharedBytes& part : std::span{sealed_}.subspan(first_sealed_)) text += as_text(part.view);
  return text.append(tail_, tail_start_);
}

}  // namespace portico
