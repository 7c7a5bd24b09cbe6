#include "media/image_axes.h"

#include <algorithm>
#include <array>

namespace portico {
namespace {

auto counts_channels(std::int64_t size) -> bool { return size == 1 || size == 3; }

/// `picture` is the last three dimensions. A dimension of 1 or 3 is better evidence than a free one.
auto infer_layout(ShapeView picture) -> std::optional<ImageLayout> {
  const auto evidence = [](std::int64_t size) { return counts_channels(size) ? 2 : int{size == any_size}; };
  const int first = evidence(picture.front());
  const int last = evidence(picture.back());
  if (first == last && first > 0) return std::nullopt;
  return first >= last ? ImageLayout::nchw : ImageLayout::nhwc;
}

/// Whether three dimensions are [N, H, W].
auto is_gray_batch(ShapeView shape, const ImageSettings& settings) -> bool {
  if (counts_channels(shape[0]) || counts_channels(shape[2])) return false;
  if (settings.layout) return *settings.layout == ImageLayout::nchw && settings.color == ImageColor::gray;
  if (settings.color == ImageColor::gray && shape[0] == any_size) return true;

  return shape[1] > 4 && shape[2] > 4;  // Two fixed sides, neither of which could be RGBA.
}

auto read_axes(ShapeView shape, const ImageSettings& settings) -> Result<ImageAxes> {
  if (shape.size() != 3 && shape.size() != 4)
    return invalid("an image needs 3 or 4 dimensions, but the shape is {}", describe(shape));
  if (std::ranges::contains(shape, 0)) return invalid("the shape {} has no room for an image", describe(shape));
  if (shape.size() == 3 && is_gray_batch(shape, settings))
    return ImageAxes{.batch = shape[0], .has_channel_axis = false, .channels = 1, .size = {shape[1], shape[2]}};

  const ShapeView picture = shape.last(3);
  const auto layout = settings.layout ? settings.layout : infer_layout(picture);
  if (!layout)
    return invalid("the shape {} does not show where the channels are; set the image's 'layout' to nchw or nhwc",
                   describe(shape));
  ImageAxes axes = *layout == ImageLayout::nchw
                       ? ImageAxes{.layout = *layout, .channels = picture[0], .size = {picture[1], picture[2]}}
                       : ImageAxes{.layout = *layout, .channels = picture[2], .size = {picture[0], picture[1]}};
  if (shape.size() == 4) axes.batch = shape[0];
  if (axes.channels == any_size) axes.channels = settings.color == ImageColor::gray ? 1 : 3;
  if (counts_channels(axes.channels)) return axes;
  return invalid("an image has 1 or 3 channels, but the shape {} has neither{}", describe(shape),
                 settings.layout ? " where the image's 'layout' puts them" : "");
}

auto with_declared_layout(ImageSettings settings, const TensorSpec& spec) -> ImageSettings {
  if (!settings.layout && spec.layout.ends_with("CHW")) settings.layout = ImageLayout::nchw;
  if (!settings.layout && spec.layout.ends_with("HWC")) settings.layout = ImageLayout::nhwc;
  return settings;
}

}  // namespace

auto ImageAxes::size_for(ImageSize picture) const -> ImageSize {
  const auto side = [](std::int64_t declared, SizeRange range, std::int64_t own) {
    return declared != any_size || range == SizeRange{} ? declared : std::clamp(own, range.least, range.most);
  };
  return {side(size.height, heights, picture.height), side(size.width, widths, picture.width)};
}

auto ImageAxes::shape_for(std::size_t pictures, ImageSize settled) const -> Shape {
  Shape shape;
  if (batch) shape.push_back(static_cast<std::int64_t>(pictures));
  if (has_channel_axis && layout == ImageLayout::nchw) shape.push_back(channels);
  shape.push_back(settled.height);
  shape.push_back(settled.width);
  if (layout == ImageLayout::nhwc) shape.push_back(channels);
  return shape;
}

auto find_image_axes(const TensorSpec& spec, const ImageSettings& settings) -> Result<ImageAxes> {
  static constexpr std::array all_free{any_size, any_size, any_size, any_size};
  const auto& shape = settings.size_from_file && !settings.size && spec.file_shape ? spec.file_shape : spec.shape;
  PORTICO_ASSIGN(ImageAxes axes, read_axes(shape ? ShapeView{*shape} : all_free, with_declared_layout(settings, spec)));
  if (axes.batch && spec.shape) axes.batch = spec.shape->front();
  if (!spec.bounds.empty()) {
    const std::size_t width_axis = spec.bounds.size() - (axes.layout == ImageLayout::nhwc ? 2 : 1);
    axes.heights = spec.bounds[width_axis - 1];
    axes.widths = spec.bounds[width_axis];
  }
  if (!settings.size) return axes;
  const auto allows = [](std::int64_t declared, std::int64_t side) { return declared == any_size || declared == side; };
  if (!allows(axes.size.height, settings.size->height) || !allows(axes.size.width, settings.size->width))
    return invalid("the image's 'size' is [{}, {}], but the model takes {}; set 'image' in portico.yaml, without it",
                   settings.size->height, settings.size->width, describe(spec));
  axes.size = *settings.size;
  return axes;
}

}  // namespace portico
