#include "media/jpeg_scan.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "base/check.h"

namespace portico {
namespace {

constexpr char marker_prefix = '\xFF';
constexpr std::size_t last_place = 63;

/// From a place in zigzag order to one in a block. Places past the end, as a block's closing zero has, go to the last.
constexpr auto natural_order = [] {
  std::array<std::uint8_t, 256> order{};
  order.fill(last_place);
  std::size_t place = 0;
  for (int diagonal = 0; diagonal < 15; ++diagonal)
    for (int along = 0; along <= diagonal; ++along) {
      const int row = diagonal % 2 == 1 ? along : diagonal - along;
      if (const int column = diagonal - row; row < 8 && column < 8) order[place++] = row * 8 + column;
    }
  return order;
}();

class BitReader {
 public:
  BitReader(const std::byte* bytes, std::size_t position) : next_{bytes + position / 8} {
    refill();
    skip(position % 8);
  }

  auto window() const -> std::uint64_t { return window_; }
  auto position_in(const std::byte* bytes) const -> std::size_t { return (next_ - bytes) * 8 - count_; }

  /// Brings the window to 56 bits or more. Any step leaves enough of them to look up the next.
  void refill() {
    std::uint64_t word = 0;
    std::memcpy(&word, next_, sizeof word);
    window_ |= (std::endian::native == std::endian::little ? std::byteswap(word) : word) >> count_;
    next_ += (63 - count_) / 8;
    count_ |= 56;
  }

  void skip(std::size_t bits) {
    window_ <<= bits;
    count_ -= bits;
  }

 private:
  const std::byte* next_;
  std::uint64_t window_ = 0;
  std::size_t count_ = 0;
};

[[gnu::always_inline]] inline auto decode_dc(BitReader& reader, const HuffmanTable& table, std::int16_t& dc) -> bool {
  HuffmanStep step = table.look_up(reader.window());
  reader.refill();
  if (step.bits == 0) [[unlikely]] {
    step = table.search(reader.window());
    if (step.bits == 0) return false;
  }
  dc = static_cast<std::int16_t>(dc + step.value(reader.window()));
  reader.skip(step.bits);
  return true;
}

template <bool Store>
[[gnu::always_inline]] inline auto decode_ac(BitReader& reader, const HuffmanTable& table, std::int16_t* block)
    -> bool {
  std::size_t place = 0;
  std::int16_t value = 0;
  const auto take = [&] [[gnu::always_inline]] (const HuffmanStep& step, std::size_t bits) {
    value = step.value(reader.window());
    reader.skip(bits);
    if constexpr (Store) block[natural_order[place + step.lead_advance]] = step.lead_value;
    place += step.advance;
    if constexpr (Store) block[natural_order[place]] = value;
  };
  do {
    // Looking up before the refill keeps the refill out of the chain from one step to the next.
    const HuffmanStep& step = table.look_up(reader.window());
    const std::size_t bits = table.bits_of(reader.window());
    reader.refill();
    // A block that is full has no end code, so what follows its last coefficient is the next block's.
    if (bits != 0 && place + step.lead_advance < last_place) [[likely]] {
      take(step, bits);
      continue;
    }
    const HuffmanStep searched = table.search(reader.window());
    if (searched.bits == 0) return false;
    take(searched, searched.bits);
  } while (place < last_place);
  return place == last_place || value == 0;  // Only zeros may run past the end.
}

// BMI2 shifts are quicker. The thread sanitizer cannot run the code that picks a clone, which comes before its start.
// Clang, which builds the fuzzer, omits a constructor that only the clones call.
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__) && !defined(__clang__)
[[gnu::target_clones("bmi2", "default")]]
#endif
auto decode_blocks(const std::byte* bytes, std::size_t& bit_position, std::span<const JpegScan::BlockPlan> plans,
                   std::span<std::int16_t, 4> last_dc, JpegScan::Block* const* blocks) -> bool {
  BitReader reader{bytes, bit_position};
  bool sound = true;
  for (std::size_t i = 0; sound && i < plans.size(); ++i) {
    const JpegScan::BlockPlan& plan = plans[i];
    std::int16_t* block = blocks ? *blocks[i] : nullptr;
    sound = decode_dc(reader, *plan.dc, last_dc[plan.component]) &&
            (block && !plan.dc_only ? decode_ac<true>(reader, *plan.ac, block)
                                    : decode_ac<false>(reader, *plan.ac, nullptr));
    if (block) block[0] = last_dc[plan.component];
  }
  bit_position = reader.position_in(bytes);
  return sound;
}

}  // namespace

JpegScan::JpegScan(Bytes data, std::vector<BlockPlan> plan, std::size_t restart_interval)
    : rest_{data}, plan_{std::move(plan)}, restart_interval_{restart_interval} {
  PORTICO_CHECK(plan_.size() <= max_blocks);
}

auto JpegScan::decode_unit(Block* const* blocks) -> Fault {
  if (restart_interval_ > 0 && units_since_restart_ == restart_interval_ && !restart())
    return rest_.empty() ? Fault::truncated : Fault::bad_restart;
  ++units_since_restart_;
  if (!at_marker_ && chunk_end_ - bit_position_ / 8 < unit_reach) top_up();

  const bool sound = decode_blocks(chunk_.data(), bit_position_, plan_, last_dc_, blocks);
  if (bit_position_ > chunk_end_ * 8) return Fault::truncated;
  return sound ? Fault::none : Fault::bad_code;
}

void JpegScan::top_up() {
  const std::size_t used = bit_position_ / 8;
  std::memmove(chunk_.data(), &chunk_[used], chunk_end_ - used);
  chunk_end_ -= used;
  bit_position_ %= 8;
  while (chunk_end_ < chunk_size && !at_marker_) {
    const std::string_view room = as_text(rest_).substr(0, chunk_size - chunk_end_);
    const Bytes plain = take_up_to(rest_, std::min(room.find(marker_prefix), room.size()));
    std::ranges::copy(plain, &chunk_[chunk_end_]);
    chunk_end_ += plain.size();
    if (chunk_end_ == chunk_size) break;
    // A data byte of FF is followed by zero. Anything else makes a marker, before which FF may be repeated.
    const std::size_t code_at = as_text(rest_).find_first_not_of(marker_prefix);
    at_marker_ = code_at == std::string_view::npos || rest_[code_at] != std::byte{0};
    if (!at_marker_) chunk_[chunk_end_++] = take_up_to(rest_, code_at + 1).front();
  }
  std::fill_n(&chunk_[chunk_end_], sizeof(std::uint64_t), std::byte{0});
}

auto JpegScan::restart() -> bool {
  while (!at_marker_) {  // Some cameras pad their intervals.
    bit_position_ = chunk_end_ * 8;
    top_up();
  }
  take_up_to(rest_, as_text(rest_).find_first_not_of(marker_prefix));
  const auto expected = static_cast<std::byte>(0xD0 + restarts_++ % 8);
  if (rest_.empty() || rest_.front() != expected) return false;
  take_up_to(rest_, 1);
  units_since_restart_ = chunk_end_ = bit_position_ = 0;
  last_dc_ = {};
  at_marker_ = false;
  return true;
}

}  // namespace portico
