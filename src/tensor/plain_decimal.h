#pragma once

// Most of a large JSON request's time goes on its digits. A float needs far less precision than a general parser
// works to, so these read eight digits at a time and leave the rare close calls to that parser.

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string_view>

#include <boost/endian/conversion.hpp>

namespace portico::json {

/// Whether a double is within `slack` of its own last places from halfway between two floats.
inline auto is_near_float_tie(double number, std::uint64_t slack) -> bool {
  constexpr std::uint64_t half = 1ULL << 28;  // Of the 29 bits that a float drops.
  return (std::bit_cast<std::uint64_t>(number) - half + slack) % (2 * half) <= 2 * slack;
}

struct DigitRun {
  std::uint32_t value;
  unsigned length;
};

/// The digits among the eight bytes at `text`, up to the first byte that is not one.
inline auto read_digit_run(const char* text) -> DigitRun {
  constexpr std::uint64_t each_byte = 0x0101'0101'0101'0101;
  std::uint64_t word = boost::endian::load_little_u64(reinterpret_cast<const unsigned char*>(text)) ^ (each_byte * '0');
  const std::uint64_t above_nine = (word | (word + each_byte * (0x80 - 10))) & (each_byte * 0x80);
  const unsigned length = std::countr_zero(above_nine) / 8;

  // Drop what follows the digits, in two steps since there may be none. Then merge pairs, fours and all eight.
  word = word << (32 - 4 * length) << (32 - 4 * length);
  word = (word * 10 + (word >> 8)) & 0x00FF'00FF'00FF'00FF;
  word = (word * 100 + (word >> 16)) & 0x0000'FFFF'0000'FFFF;
  return {static_cast<std::uint32_t>(word * 10'000 + (word >> 32)), length};
}

/// The float nearest to a JSON number such as -12.345, if it is short, has no exponent and is no close call.
/// The byte after `token` must not be a digit, and the eight after it must be readable.
inline auto read_plain_float(std::string_view token) -> std::optional<float> {
  static constexpr std::array<double, 9> tenths{1, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8};
  const bool is_negative = token.starts_with('-');
  const char* next = std::to_address(token.begin()) + static_cast<int>(is_negative);

  const bool has_one_digit = next[0] >= '0' && next[0] <= '9' && next[1] == '.';  // As most of a tensor's numbers do.
  const DigitRun whole = has_one_digit ? DigitRun{static_cast<std::uint32_t>(next[0] - '0'), 1} : read_digit_run(next);
  if (whole.length == 0 || (whole.length > 1 && *next == '0')) return std::nullopt;
  next += whole.length;
  double number = whole.value;
  if (*next == '.') {
    ++next;
    double scale = 1;
    for (unsigned runs = 0, length = 8; length == 8 && runs < 3; ++runs) {
      const DigitRun run = read_digit_run(next);
      length = run.length;
      next += length;
      scale *= tenths[length];
      number += run.value * scale;
    }
  }

  constexpr std::uint64_t most_rounding_error = 64;  // A dozen operations, each off by at most one last place.
  if (next != std::to_address(token.end()) || next[-1] == '.' || is_near_float_tie(number, most_rounding_error)) {
    return std::nullopt;
  }
  return static_cast<float>(std::copysign(number, 0.5 - static_cast<int>(is_negative)));
}

}  // namespace portico::json
