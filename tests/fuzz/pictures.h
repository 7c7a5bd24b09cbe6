#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "base/check.h"
#include "media/image_decoder.h"

namespace portico::fuzzing {

using MakeDecoder = auto (*)(Bytes) -> std::unique_ptr<ImageDecoder>;

/// Whole rows, one after another.
struct Pixels {
  std::size_t reduction = 1;
  std::size_t height = 0;
  std::size_t width = 0;
  std::vector<Pixel> values;
};

inline auto is_same_colour(const Pixel& left, const Pixel& right) -> bool {
  return std::equal(left.begin(), left.begin() + 3, right.begin());
}

/// Calls `on_row(row, its wanted pixels)`, and says whether the file was accepted.
template <class OnRow>
auto read_part(ImageDecoder& decoder, std::size_t reduction, Interval rows, Interval columns, OnRow on_row) -> bool {
  const auto given = decoder.start(reduction, columns);
  if (!given) return false;
  PORTICO_CHECK(given->first <= columns.first && columns.end() <= given->end());
  std::vector<Pixel> pixels(given->count);
  for (std::size_t row = rows.first; row < rows.end(); ++row) {
    if (!decoder.read_row(row, pixels.data())) return false;
    on_row(row, std::span{pixels}.subspan(columns.first - given->first, columns.count));
  }
  return decoder.finish().has_value();
}

/// Decodes the whole file, and checks that a crop of it has the same fate and the same pixels. The file's last bytes,
/// which may lie past its picture, choose the reduction and the crop.
inline auto decode_and_crop(MakeDecoder make, Bytes file) -> std::optional<Pixels> {
  constexpr std::int64_t longest_side = 160;
  const auto decoder = make(file);
  const auto header = decoder->read_header();
  if (!header || std::max(header->stored.height, header->stored.width) > longest_side) return std::nullopt;

  auto choose = [next = file.rbegin()](std::size_t count) mutable {
    return std::to_integer<unsigned>(*next++) % count;
  };
  const auto part_of = [&](std::size_t size) {
    const std::size_t first = choose(size);
    return Interval{first, 1 + choose(size - first)};
  };
  const std::size_t reduction = std::min(1UZ << choose(4), header->max_reduction);
  const auto reduced = [&](std::size_t side) { return (side + reduction - 1) / reduction; };
  Pixels whole{reduction, reduced(header->stored.height), reduced(header->stored.width)};
  const bool is_accepted = read_part(*decoder, reduction, {0, whole.height}, {0, whole.width},
                                     [&](std::size_t, std::span<Pixel> row) { whole.values.append_range(row); });

  const auto cropper = make(file);
  const Interval rows = part_of(whole.height);
  const Interval columns = part_of(whole.width);
  const auto compare = [&](std::size_t row, std::span<Pixel> pixels) {
    if (!is_accepted) return;
    const auto expected = std::span{whole.values}.subspan(row * whole.width + columns.first, columns.count);
    PORTICO_CHECK(std::ranges::equal(pixels, expected, is_same_colour));
  };
  PORTICO_CHECK(cropper->read_header() && read_part(*cropper, reduction, rows, columns, compare) == is_accepted);
  return is_accepted ? std::optional{std::move(whole)} : std::nullopt;
}

}  // namespace portico::fuzzing
