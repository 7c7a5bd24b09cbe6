#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace portico {

/// What the next bits of a JPEG scan mean: one coefficient, often with another before it.
struct alignas(8) HuffmanStep {
  /// An `advance` of this much or more ends the block.
  static constexpr int end_of_block = 128;

  std::uint8_t bits = 0;     ///< Taken by the whole step. Zero if no code matches.
  std::uint8_t advance = 0;  ///< Places from the previous coefficient to this one, in zigzag order.
  std::int16_t bias = 0;     ///< The step's bits, read as a number, plus this, are the coefficient modulo 2^16.

  /// The leading coefficient. If there is none, storing these defaults does no harm, which saves a branch.
  std::uint8_t lead_advance = 1;
  std::int16_t lead_value = 0;

  /// `window` holds the scan's next bits, from the top down.
  auto value(std::uint64_t window) const -> std::int16_t {
    return static_cast<std::int16_t>((window >> (64 - bits)) + bias);
  }
};

/// One of a JPEG's Huffman codes, arranged so that a single look-up usually decodes two coefficients.
class HuffmanTable {
 public:
  enum class Kind { dc, ac };

  /// `counts[n]` codes have n + 1 bits. They must form a prefix code, and DC symbols must be under 16.
  HuffmanTable(Kind kind, std::span<const std::uint8_t, 16> counts, std::span<const std::uint8_t, 256> symbols);

  /// Gives an empty step for a long code.
  auto look_up(std::uint64_t window) const -> const HuffmanStep& { return steps_[window >> (64 - index_bits)]; }

  /// An AC step's `bits`. The next look-up waits for this alone, so it has a table that fits the nearest cache.
  auto bits_of(std::uint64_t window) const -> std::size_t { return bits_[window >> (64 - index_bits)]; }

  /// Decodes one coefficient, whatever the length of its code.
  auto search(std::uint64_t window) const -> HuffmanStep;

 private:
  static constexpr int index_bits = 11;
  static constexpr std::size_t index_count = 1UZ << index_bits;

  auto step_for(unsigned code, int length, bool positive) const -> HuffmanStep;

  std::array<std::uint8_t, index_count> bits_{};
  Kind kind_;
  std::array<std::uint8_t, 256> symbols_{};
  std::array<unsigned, 17> end_code_{};       ///< By length: one past the highest code.
  std::array<unsigned, 17> symbol_offset_{};  ///< By length: from a code to its place in `symbols_`.
  std::array<HuffmanStep, index_count> steps_;
};

}  // namespace portico
