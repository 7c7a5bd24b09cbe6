#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/bytes.h"
#include "media/huffman_table.h"

namespace portico {

/// Decodes the coefficients of a sequential, Huffman-coded JPEG scan (ITU-T T.81, annex F.2.2). This is most of the
/// cost of a photograph, and no reduction or crop avoids it.
class JpegScan {
 public:
  static constexpr std::size_t max_blocks = 10;
  using Block = std::int16_t[64];  // NOLINT(modernize-avoid-c-arrays): as libjpeg has it.

  /// One block of a minimum coded unit.
  struct BlockPlan {
    const HuffmanTable* dc;
    const HuffmanTable* ac;
    std::size_t component;  ///< Under four.
    bool dc_only;           ///< The other coefficients are not wanted.
  };

  enum class Fault { none, truncated, bad_code, bad_restart };

  /// `data` runs from the scan's first byte to the end of the file.
  JpegScan(Bytes data, std::vector<BlockPlan> plan, std::size_t restart_interval);

  /// Fills one zeroed block for each in the plan, or passes over the unit if `blocks` is null.
  auto decode_unit(Block* const* blocks) -> Fault;

 private:
  /// The most that a unit can read: codes and values take 31 bits at worst, and the reader looks ahead.
  static constexpr std::size_t unit_reach = max_blocks * 64 * 4 + 32;
  static constexpr std::size_t chunk_size = 4 * unit_reach;

  void top_up();
  auto restart() -> bool;

  Bytes rest_;
  std::vector<BlockPlan> plan_;
  std::size_t restart_interval_;
  std::size_t units_since_restart_ = 0;
  std::size_t restarts_ = 0;
  std::array<std::int16_t, 4> last_dc_{};

  /// The scan's bits without their byte stuffing, so that the inner loop checks for neither markers nor the end.
  std::array<std::byte, chunk_size + unit_reach> chunk_{};
  std::size_t chunk_end_ = 0;
  std::size_t bit_position_ = 0;
  bool at_marker_ = false;
};

}  // namespace portico
