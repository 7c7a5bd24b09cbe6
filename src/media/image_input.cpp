#include "media/image_input.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/byte_budget.h"
#include "base/text.h"
#include "media/boxes.h"
#include "media/image_decoder.h"
#include "media/image_geometry.h"
#include "media/picture.h"
#include "media/resample.h"
#include "media/tensor_canvas.h"

namespace portico {
namespace {

/// A file of 60 bytes can hold the largest picture, so a request's size says nothing of its time.
constexpr std::size_t max_largest_pictures = 16;

auto is_side(std::int64_t side) -> bool { return side >= 1 && side <= max_image_side; }

auto check_geometry(const ImageSettings& settings, ImageSize input) -> Result<void> {
  if (settings.size && !(is_side(input.height) && is_side(input.width)))
    return invalid("the image's 'size' is [{}, {}]; each side must be from 1 to {}", input.height, input.width,
                   max_image_side);
  if (settings.pad < 0 || settings.pad > 255)
    return invalid("the image's 'pad' is {}; it must be from 0 to 255", settings.pad);
  if (const double kept = settings.crop_fraction.value_or(1); std::isnan(kept) || kept < 0.01 || kept > 1)
    return invalid("the image's 'crop_fraction' is {}; it must be from 0.01 to 1", kept);
  if (settings.fit != ImageFit::stretch && input.height == any_size && input.width == any_size)
    return invalid(
        "the model leaves the height and width free, so an image has nothing to be cropped or padded to; set 'size'");
  if (!settings.short_side) return {};
  if (settings.fit != ImageFit::crop) return invalid("the image's 'short_side' needs 'fit: crop'");
  if (input.height == any_size || input.width == any_size)
    return invalid("the image's 'short_side' needs a size to crop to, which the model leaves free; set 'size'");
  if (const auto least = std::min(input.height, input.width);
      *settings.short_side < least || *settings.short_side > max_image_side)
    return invalid("the image's 'short_side' is {}; it must be from {}, the input's own, to {}", *settings.short_side,
                   least, max_image_side);
  return {};
}

auto element(std::size_t index) -> std::string { return std::format("element {}", index); }

auto read_header(ImageDecoder& decoder, const ImageSettings& settings) -> Result<ImageHeader> {
  PORTICO_ASSIGN(ImageHeader header, decoder.read_header());
  if (!settings.upright) header.orientation = {};
  return header;
}

auto read_checked_header(std::string_view file, const ImageSettings& settings, const ImageLimits& limits)
    -> Result<ImageHeader> {
  PORTICO_ASSIGN(const auto decoder, make_image_decoder(as_bytes(file)));
  PORTICO_ASSIGN(const ImageHeader header, read_header(*decoder, settings));
  PORTICO_TRY(check_image_size(header.orientation.upright(header.stored), limits.max_pixels));
  PORTICO_TRY(check_region(header.orientation.upright(header.stored), settings));
  return header;
}

auto checked_tensor_bytes(DType type, ShapeView shape, const ImageLimits& limits) -> std::optional<std::size_t> {
  const auto values = checked_element_count(shape);
  if (!values || *values > limits.max_tensor_bytes / width_of(type)) return std::nullopt;
  return *values * width_of(type);
}

auto paint(ImageDecoder& decoder, const ImageSettings& settings, ImageSize size, TensorCanvas canvas) -> Result<void> {
  PORTICO_ASSIGN(const ImageHeader header, read_header(decoder, settings));
  const Placement placement = place(header.orientation.upright(header.stored), size, settings);
  canvas.fill_around(placement, static_cast<float>(settings.pad));
  return resample(decoder, header, placement, settings, canvas);
}

}  // namespace

ImageInput::ImageInput(DType type, const ImageAxes& axes, const ChannelMap& map, ImageSettings settings)
    : type_{type}, axes_{axes}, map_{map}, settings_{std::move(settings)} {
  if (axes.channels == 1) settings_.color = ImageColor::gray;
  // A free side follows the picture, which leaves nothing to crop or pad.
  if (axes.size.height == any_size || axes.size.width == any_size) settings_.fit = ImageFit::stretch;
}

auto ImageInput::plan(const TensorSpec& spec, const ImageSettings& settings) -> Result<ImageInput> {
  PORTICO_ASSIGN(const ImageAxes axes, find_image_axes(spec, settings));
  PORTICO_TRY(check_geometry(settings, axes.size));
  PORTICO_ASSIGN(const ChannelMap map, map_channels(spec.type, axes, settings));
  return ImageInput{spec.type, axes, map, settings};
}

auto ImageInput::survey(std::span<const std::string_view> encoded, const ImageLimits& limits) const -> Result<Batch> {
  if (encoded.empty()) return invalid("there are no images; send at least one");
  if (const auto rows = axes_.batch.value_or(1); rows != any_size && std::cmp_not_equal(rows, encoded.size()))
    return invalid("the model takes exactly {} image{} at a time, not {}", rows, rows == 1 ? "" : "s", encoded.size());

  Batch batch;
  ImageSize wanted;
  std::size_t all_pixels = 0;
  for (std::size_t i = 0; i < encoded.size(); ++i) {
    const auto header = read_checked_header(encoded[i], settings_, limits);
    if (!header) return Failure{header.error().within(element(i))};
    const ImageSize picture = taken_size(header->orientation.upright(header->stored), settings_);
    if (i == 0) wanted = axes_.size_for(picture);
    const ImageSize size = settle_size(picture, wanted);
    if (i > 0 && size != batch.size)
      return invalid(
          "{}: the image comes to {} x {} pixels, but the first to {} x {}; send them apart, or set the image's 'size'",
          element(i), size.width, size.height, batch.size.width, batch.size.height);
    batch.size = size;

    const auto bytes = checked_tensor_bytes(type_, axes_.shape_for(i + 1, size), limits);
    if (!bytes)
      return fail(Errc::too_large,
                  "{}: the decoded images, {} {}, are over the limit of {}; send less or raise --max-request-size",
                  element(i), name_of(type_), describe(axes_.shape_for(encoded.size(), size)),
                  describe_size(limits.max_tensor_bytes));
    const std::size_t pixels = header->stored.height * header->stored.width;
    all_pixels += pixels;
    if ((all_pixels - 1) / max_largest_pictures >= limits.max_pixels)
      return fail(Errc::too_large,
                  "{}: the images together have over {} times {} pixels; send fewer or raise --max-pixels", element(i),
                  max_largest_pictures, limits.max_pixels);
    const std::size_t held = header->held_bytes_per_pixel * pixels;
    batch.cost = {*bytes, std::max(batch.cost.decoding_bytes, held)};
  }
  return batch;
}

auto ImageInput::cost(std::span<const std::string_view> encoded, const ImageLimits& limits) const -> Result<ImageCost> {
  return survey(encoded, limits).transform([](const Batch& batch) { return batch.cost; });
}

auto ImageInput::convert(std::span<const std::string_view> encoded, const ImageLimits& limits) const -> Result<Tensor> {
  PORTICO_ASSIGN(const Batch batch, survey(encoded, limits));
  Buffer buffer = Buffer::allocate(batch.cost.tensor_bytes);
  const std::size_t row_bytes = buffer.view.size() / encoded.size();
  for (std::size_t i = 0; i < encoded.size(); ++i)
    if (const auto drawn = draw(encoded[i], batch.size, &buffer.view[i * row_bytes]); !drawn)
      return Failure{drawn.error().within(element(i))};
  return Tensor{type_, axes_.shape_for(encoded.size(), batch.size), std::move(buffer).freeze()};
}

auto ImageInput::draw(std::string_view file, ImageSize size, std::byte* row) const -> Result<void> {
  // Reading a header again costs microseconds, and a large batch then holds one decoder at a time.
  PORTICO_ASSIGN(const auto decoder, make_image_decoder(as_bytes(file)));
  return paint(*decoder, settings_, size, {row, type_, size, map_});
}

auto ImageInput::resize(const Tensor& pictures, ImageSize size, const ImageLimits& limits, Lease& lease) const
    -> Result<Tensor> {
  if (const auto fits = check_image_size(size, limits.max_pixels); !fits)
    return Failure{fits.error().within("once resized")};
  const std::int64_t rows = pictures.shape[0];
  Shape shape = axes_.shape_for(rows, size);
  const auto bytes = checked_tensor_bytes(type_, shape, limits);
  if (!bytes)
    return fail(Errc::too_large,
                "the resized images, {} {}, are over the limit of {}; send less or raise --max-request-size",
                name_of(type_), describe(shape), describe_size(limits.max_tensor_bytes));
  PORTICO_TRY(lease.grow(*bytes));

  Buffer buffer = Buffer::allocate(*bytes);
  for (std::int64_t row = 0; row < rows; ++row) {
    PORTICO_TRY(paint(*make_picture_reader(Picture::in(pictures, row)), settings_, size,
                      {&buffer.view[*bytes / rows * row], type_, size, map_}));
  }
  return Tensor{type_, std::move(shape), std::move(buffer).freeze()};
}

auto ImageInput::frames_of(std::span<const std::string_view> encoded) const -> Result<std::vector<Frame>> {
  std::vector<Frame> frames;
  ImageSize size;
  for (const std::string_view file : encoded) {
    PORTICO_ASSIGN(const auto decoder, make_image_decoder(as_bytes(file)));
    PORTICO_ASSIGN(const ImageHeader header, read_header(*decoder, settings_));
    const ImageSize picture = header.orientation.upright(header.stored);
    const ImageSize taken = taken_size(picture, settings_);
    if (frames.empty()) size = settle_size(taken, axes_.size_for(taken));
    frames.push_back(frame_of(picture, size));
  }
  return frames;
}

auto ImageInput::frame_of(ImageSize picture, ImageSize size) const -> Frame {
  const auto [y, x] = place(picture, size, settings_);
  const auto resized = [](const AxisPlacement& axis, std::size_t pixels) {
    return static_cast<std::int64_t>((pixels * axis.resized + axis.taken.count / 2) / axis.taken.count);
  };
  const auto start = [&](const AxisPlacement& axis) {
    return static_cast<std::int64_t>(axis.offset - axis.kept.first) - resized(axis, axis.taken.first);
  };
  return {
      start(x),      start(y),      std::max(resized(x, picture.width), 1L), std::max(resized(y, picture.height), 1L),
      picture.width, picture.height};
}

}  // namespace portico
