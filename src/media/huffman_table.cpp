#include "media/huffman_table.h"

#include <algorithm>
#include <utility>

namespace portico {
namespace {

/// `lead`, whose bits are `lead_code`, and then `next`.
auto joined(const HuffmanStep& lead, unsigned lead_code, const HuffmanStep& next) -> HuffmanStep {
  return {.bits = static_cast<std::uint8_t>(lead.bits + next.bits),
          .advance = static_cast<std::uint8_t>(lead.advance + next.advance),
          .bias = static_cast<std::int16_t>(next.bias - (lead_code << next.bits)),
          .lead_advance = lead.advance,
          .lead_value = static_cast<std::int16_t>(lead_code + lead.bias)};
}

}  // namespace

HuffmanTable::HuffmanTable(Kind kind, std::span<const std::uint8_t, 16> counts,
                           std::span<const std::uint8_t, 256> symbols)
    : kind_{kind} {
  std::ranges::copy(symbols, symbols_.begin());
  for (unsigned length = 1, place = 0; length <= counts.size(); place += counts[length++ - 1]) {
    const unsigned first_code = end_code_[length - 1] * 2;
    end_code_[length] = first_code + counts[length - 1];
    symbol_offset_[length] = place - first_code;
  }

  // A code and the bit after it, which is the coefficient's sign, settle a step. The index must hold both.
  std::array<std::uint8_t, index_count> settled_by{};
  for (int length = 1; length < index_bits; ++length) {
    const std::size_t span = index_count >> (length + 1);
    for (unsigned prefix = end_code_[length - 1] * 4; prefix < end_code_[length] * 2; ++prefix) {
      const HuffmanStep step = step_for(prefix / 2, length, prefix % 2 == 1);
      std::fill_n(&steps_[prefix * span], span, step);
      std::fill_n(&settled_by[prefix * span], span, std::min<int>(step.bits, length + 1));
    }
  }
  if (kind == Kind::dc) return;

  const auto singles = steps_;
  for (unsigned index = 0; index < index_count; ++index) {
    const HuffmanStep& lead = singles[index];
    const int spare_bits = index_bits - lead.bits;
    if (lead.bits == 0 || spare_bits <= 0 || lead.advance == HuffmanStep::end_of_block) continue;
    const std::size_t rest = (index << lead.bits) % index_count;
    if (singles[rest].bits > 0 && std::cmp_less_equal(settled_by[rest], spare_bits))
      steps_[index] = joined(lead, index >> spare_bits, singles[rest]);
  }
  std::ranges::transform(steps_, bits_.begin(), &HuffmanStep::bits);
}

auto HuffmanTable::search(std::uint64_t window) const -> HuffmanStep {
  for (int length = look_up(window).bits == 0 ? index_bits : 1; length <= 16; ++length)
    if (const auto code = static_cast<unsigned>(window >> (64 - length)); code < end_code_[length])
      return step_for(code, length, (window << length) >> 63 == 1);
  return {};
}

auto HuffmanTable::step_for(unsigned code, int length, bool positive) const -> HuffmanStep {
  const unsigned symbol = symbols_[code + symbol_offset_[length]];
  const unsigned zeros = symbol >> 4;
  const unsigned size = symbol & 15;
  const bool ends_block = kind_ == Kind::ac && size == 0 && zeros != 15;
  const unsigned below_zero = positive ? 0 : (1U << size) - 1;
  return {.bits = static_cast<std::uint8_t>(length + size),
          .advance = static_cast<std::uint8_t>(ends_block ? HuffmanStep::end_of_block : zeros + 1),
          .bias = static_cast<std::int16_t>(-(code << size) - below_zero)};
}

}  // namespace portico
