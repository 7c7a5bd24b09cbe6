#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"

namespace portico {

/// Bytes on their way out. Small parts are copied together; large owned ones are sent from where they lie.
class ByteQueue {
 public:
  ByteQueue() = default;
  explicit ByteQueue(std::string text);
  ByteQueue(ByteQueue&& other) noexcept;
  auto operator=(ByteQueue&& other) noexcept -> ByteQueue&;

  auto size() const -> std::size_t { return size_; }
  auto empty() const -> bool { return size_ == 0; }

  void append(std::string_view text);
  void append(const SharedBytes& bytes);

  /// Moves the first `count` bytes to the end of `other`.
  void move_to(ByteQueue& other, std::size_t count);

  /// Fills `parts` with the leading runs of bytes and returns those filled. They last until the next change.
  auto peek(std::span<Bytes> parts) const -> std::span<Bytes>;

  void drop(std::size_t count);

  auto to_string() const -> std::string;

 private:
  void seal_tail();
  template <class Visit>
  void consume(std::size_t count, Visit visit);

  // The content is sealed_[first_sealed_...] and then tail_[tail_start_...].
  std::vector<SharedBytes> sealed_;
  std::size_t first_sealed_ = 0;
  std::string tail_;
  std::size_t tail_start_ = 0;
  std::size_t size_ = 0;
};

}  // namespace portico
