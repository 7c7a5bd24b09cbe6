#include "media/resample.h"

#include <algorithm>
#include <array>
#include <functional>
#include <utility>
#include <vector>

#include "media/pixel_kernels.h"
#include "media/taps.h"

namespace portico {
namespace {

/// A reduced JPEG keeps at least this many pixels for each resized one, so that the filter decides the result.
constexpr double min_oversampling = 2.5;

/// The latest rows of a picture.
template <class T>
class RowWindow {
 public:
  RowWindow(std::size_t rows, std::size_t pixels)
      : stride_{padded(pixels)}, storage_(1 + rows * stride_), rows_(rows) {}

  /// Moves down to start at row `first`, calling `produce(row, pixels)` for each row that comes into view.
  auto slide_to(std::size_t first, auto produce) -> Result<std::span<const T* const>> {
    for (next_ = std::max(next_, first); next_ < first + rows_.size(); ++next_)
      PORTICO_TRY(produce(next_, slot(next_)));
    for (std::size_t i = 0; i < rows_.size(); ++i) rows_[i] = slot(first + i);
    return rows_;
  }

 private:
  /// One pixel off alignment, because libjpeg writes aligned rows past the cache.
  auto slot(std::size_t row) -> T* { return &storage_[1 + row % rows_.size() * stride_]; }

  std::size_t stride_;
  std::vector<T> storage_;
  std::vector<const T*> rows_;
  std::size_t next_ = 0;
};

/// Works along the stored picture's axes, where "down" is the order of decoding and "across" is within a row.
class Resampler {
 public:
  Resampler(ImageDecoder& decoder, const ImageHeader& header, const Placement& placement, const ImageSettings& settings,
            TensorCanvas& canvas)
      : decoder_{decoder},
        header_{header},
        settings_{settings},
        canvas_{canvas},
        down_{header.orientation.transpose ? placement.x : placement.y},
        across_{header.orientation.transpose ? placement.y : placement.x} {}

  auto run() -> Result<void> {
    const std::size_t reduction = choose_reduction();
    const auto taps = [&](std::size_t size, bool mirrored, const AxisPlacement& placement) {
      return make_taps({size, reduction, mirrored}, placement, settings_.filter, settings_.antialias);
    };
    row_taps_ = taps(header_.stored.height, header_.orientation.mirror_y, down_);
    column_taps_ = taps(header_.stored.width, header_.orientation.mirror_x, across_);

    const Interval wanted = column_taps_.source();
    PORTICO_ASSIGN(const Interval decoded, decoder_.start(reduction, wanted));
    for (std::size_t& first : column_taps_.first) first -= wanted.first;
    used_ = {wanted.first - decoded.first, wanted.count};
    decoded_width_ = std::max(decoded.count, used_.first + padded(used_.count));
    wide_.resize(padded(used_.count));
    resized_.resize(padded(across_.kept.count));

    PORTICO_TRY(blends_down_first() ? blend_down_then_across() : blend_across_then_down());
    return decoder_.finish();
  }

 private:
  auto choose_reduction() const -> std::size_t {
    // Reduction averages pixels, which the other ways of resizing never do.
    if (settings_.exact_decode || !settings_.antialias || settings_.filter == ImageFilter::nearest) return 1;
    const double shrink = std::min(static_cast<double>(down_.taken.count) / static_cast<double>(down_.resized),
                                   static_cast<double>(across_.taken.count) / static_cast<double>(across_.resized));
    std::size_t reduction = header_.max_reduction;
    while (reduction > 1 && shrink < min_oversampling * static_cast<double>(reduction)) reduction /= 2;
    return reduction;
  }

  /// Pillow clips between its two passes, which shows only where a filter overshoots.
  auto clips_between_passes() const -> bool { return settings_.antialias && settings_.filter == ImageFilter::bicubic; }

  auto blends_down_first() const -> bool {
    // Blending rows uses whole vectors, so it is the cheaper way to shrink. Growing is best left until last.
    if (!clips_between_passes()) return std::cmp_less_equal(down_.resized, header_.stored.height);
    // Pillow resizes the upright picture's width first, unless its height loses over twice as many pixels.
    const bool transposed = header_.orientation.transpose;
    std::int64_t lost_height = header_.stored.height - static_cast<std::int64_t>(down_.resized);
    std::int64_t lost_width = header_.stored.width - static_cast<std::int64_t>(across_.resized);
    if (transposed) std::swap(lost_height, lost_width);
    const bool height_first = lost_height > std::max<std::int64_t>(0, 2 * lost_width);
    return height_first != transposed;
  }

  auto blend_down_then_across() -> Result<void> {
    RowWindow<Pixel> window{row_taps_.count, decoded_width_};
    std::vector<const Pixel*> used(row_taps_.count);
    const auto produce = std::bind_front(&Resampler::decode, this);
    return for_each_line([&](std::size_t line) -> Result<void> {
      PORTICO_ASSIGN(const auto rows, window.slide_to(row_taps_.first[line], produce));
      std::ranges::transform(rows, used.begin(), [&](const Pixel* row) { return row + used_.first; });
      blend_rows(used, row_taps_.weights_of(line).data(), used_.count, wide_.data());
      if (clips_between_passes()) quantize(wide_.data(), used_.count);
      blend_columns(wide_.data(), column_taps_, resized_.data());
      return {};
    });
  }

  auto blend_across_then_down() -> Result<void> {
    const std::size_t length = across_.kept.count;
    RowWindow<FloatPixel> window{row_taps_.count, length};
    RowWindow<Pixel> latest{1, decoded_width_};
    const auto produce = [&](std::size_t row, FloatPixel* pixels) -> Result<void> {
      PORTICO_ASSIGN(const auto decoded, latest.slide_to(row, std::bind_front(&Resampler::decode, this)));
      constexpr float whole = 1;
      blend_rows(std::array{decoded.front() + used_.first}, &whole, used_.count, wide_.data());
      blend_columns(wide_.data(), column_taps_, pixels);
      if (clips_between_passes()) quantize(pixels, length);
      return {};
    };
    return for_each_line([&](std::size_t line) -> Result<void> {
      PORTICO_ASSIGN(const auto rows, window.slide_to(row_taps_.first[line], produce));
      blend_rows(rows, row_taps_.weights_of(line).data(), length, resized_.data());
      return {};
    });
  }

  auto decode(std::size_t row, Pixel* pixels) -> Result<void> {
    PORTICO_TRY(decoder_.read_row(row, pixels));
    if (settings_.color == ImageColor::gray) make_gray(pixels + used_.first, used_.count);
    return {};
  }

  /// Has `resize` fill `resized_` for each line, in the order that their rows are decoded, and writes it out.
  auto for_each_line(auto resize) -> Result<void> {
    const Interval span{across_.offset, across_.kept.count};
    for (std::size_t i = 0; i < down_.kept.count; ++i) {
      const std::size_t line = header_.orientation.mirror_y ? down_.kept.count - 1 - i : i;
      PORTICO_TRY(resize(line));
      if (header_.orientation.transpose) {
        canvas_.write_column(down_.offset + line, span, resized_.data());
      } else {
        canvas_.write_row(down_.offset + line, span, resized_.data());
      }
    }
    return {};
  }

  ImageDecoder& decoder_;
  const ImageHeader& header_;
  const ImageSettings& settings_;
  TensorCanvas& canvas_;
  AxisPlacement down_;
  AxisPlacement across_;
  Taps row_taps_;
  Taps column_taps_;
  Interval used_;                  ///< The part of a decoded row that the filter reads.
  std::size_t decoded_width_ = 0;  ///< Room for a decoded row, and for whole blocks of its used part.
  std::vector<FloatPixel> wide_;
  std::vector<FloatPixel> resized_;
};

}  // namespace

auto resample(ImageDecoder& decoder, const ImageHeader& header, const Placement& placement,
              const ImageSettings& settings, TensorCanvas& canvas) -> Result<void> {
  return Resampler{decoder, header, placement, settings, canvas}.run();
}

}  // namespace portico
