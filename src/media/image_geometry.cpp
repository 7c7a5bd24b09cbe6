#include "media/image_geometry.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "tensor/shape.h"

namespace portico {
namespace {

auto ratio(std::int64_t a, std::int64_t b) -> double { return static_cast<double>(a) / static_cast<double>(b); }

/// Halves go to the even side, as in Python.
auto scaled(std::int64_t side, double factor) -> std::int64_t {
  return std::max<std::int64_t>(1, std::llrint(static_cast<double>(side) * factor));
}

/// The smallest size in the picture's proportions that covers `box`.
auto cover(ImageSize picture, ImageSize box) -> ImageSize {
  if (box.height == box.width) {
    const std::int64_t short_side = std::min(picture.height, picture.width);
    return {box.height * picture.height / short_side, box.width * picture.width / short_side};
  }
  const double factor = std::max(ratio(box.height, picture.height), ratio(box.width, picture.width));
  return {scaled(picture.height, factor), scaled(picture.width, factor)};
}

auto side_before_crop(std::int64_t side, const ImageSettings& settings) -> std::int64_t {
  if (settings.short_side) return std::max(side, *settings.short_side);
  return static_cast<std::int64_t>(static_cast<double>(side) / settings.crop_fraction.value_or(1));
}

auto resized_size(ImageSize picture, ImageSize input, const ImageSettings& settings) -> ImageSize {
  if (settings.fit == ImageFit::stretch) return input;
  if (settings.fit == ImageFit::crop)
    return cover(picture, {side_before_crop(input.height, settings), side_before_crop(input.width, settings)});
  const double factor = std::min(ratio(input.height, picture.height), ratio(input.width, picture.width));
  return {scaled(picture.height, factor), scaled(picture.width, factor)};
}

auto centre(std::size_t resized, std::size_t input, bool rounds_down) -> AxisPlacement {
  if (resized <= input) return {resized, {0, resized}, (input - resized) / 2};
  const double offset = static_cast<double>(resized - input) / 2;
  return {resized, {static_cast<std::size_t>(rounds_down ? offset : std::rint(offset)), input}, 0};
}

auto taken(std::int64_t side, std::int64_t count, std::optional<std::int64_t> first) -> Interval {
  return {static_cast<std::size_t>(first.value_or((side - count) / 2)), static_cast<std::size_t>(count)};
}

}  // namespace

auto check_region(ImageSize picture, const ImageSettings& settings) -> Result<void> {
  if (!settings.region) return {};
  const auto& [size, top, left] = *settings.region;
  const ImageSize least{top.value_or(0) + size.height, left.value_or(0) + size.width};
  if (picture.height >= least.height && picture.width >= least.width) return {};
  return invalid("the image has {} x {} pixels, but the model's crop needs at least {} x {}; send a larger one",
                 picture.width, picture.height, least.width, least.height);
}

auto taken_size(ImageSize picture, const ImageSettings& settings) -> ImageSize {
  return settings.region ? settings.region->size : picture;
}

auto place(ImageSize picture, ImageSize input, const ImageSettings& settings) -> Placement {
  const auto [size, top, left] = settings.region.value_or(ImageRegion{picture});
  const ImageSize resized = resized_size(size, input, settings);
  Placement placement{centre(resized.height, input.height, settings.crop_rounds_down),
                      centre(resized.width, input.width, settings.crop_rounds_down)};
  placement.y.taken = taken(picture.height, size.height, top);
  placement.x.taken = taken(picture.width, size.width, left);
  return placement;
}

auto settle_size(ImageSize picture, ImageSize input) -> ImageSize {
  if (input.height == any_size && input.width == any_size) return picture;
  if (input.height == any_size) input.height = scaled(picture.height, ratio(input.width, picture.width));
  if (input.width == any_size) input.width = scaled(picture.width, ratio(input.height, picture.height));
  return input;
}

auto settle_size(ImageSize picture, ImageSize input, std::optional<std::int64_t> max_side, std::int64_t multiple)
    -> ImageSize {
  const ImageSize natural = settle_size(picture, input);
  const std::int64_t longest =
      std::max(input.height == any_size ? natural.height : 1, input.width == any_size ? natural.width : 1);
  const double factor = std::min(1.0, ratio(max_side.value_or(longest), longest));
  const auto settle = [&](std::int64_t declared, std::int64_t side) {
    if (declared != any_size) return declared;
    const std::int64_t steps = scaled(side, factor / static_cast<double>(multiple));
    return multiple * (max_side ? std::min(steps, *max_side / multiple) : steps);
  };
  return {settle(input.height, natural.height), settle(input.width, natural.width)};
}

auto check_image_size(ImageSize size, std::size_t max_pixels) -> Result<void> {
  const auto [height, width] = size;
  if (height < 1 || width < 1) return invalid("the image has {} x {} pixels, expected at least one", width, height);
  if (std::cmp_greater(height, max_pixels / width))
    return fail(Errc::too_large, "the image has {} x {} pixels, over the limit of {}; shrink it or raise --max-pixels",
                width, height, max_pixels);
  if (std::max(height, width) > max_image_side)
    return invalid("the image has {} x {} pixels, but no side may be over {}; shrink it", width, height,
                   max_image_side);
  return {};
}

}  // namespace portico
