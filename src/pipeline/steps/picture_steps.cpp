#include <algorithm>
#include <cmath>
#include <utility>

#include "media/crop.h"
#include "media/image_geometry.h"
#include "media/tensor_of.h"
#include "pipeline/steps/makers.h"

namespace portico::steps {
namespace {

auto picture_spec(std::int64_t rows = any_size) -> TensorSpec {
  return {"image", DType::u8, Shape{rows, any_size, any_size, Picture::channels}};
}

/// Even a small input may stand for many pixels.
class PictureStep : public BuiltInStep {
 public:
  auto is_quick(StepInputs) const -> bool final { return false; }

 protected:
  using BuiltInStep::BuiltInStep;
};

class DecodeImage final : public PictureStep {
 public:
  explicit DecodeImage(ImageInput images)
      : PictureStep{{.inputs = {{"data", DType::bytes}}, .outputs = {picture_spec()}}}, images_{std::move(images)} {}

 private:
  auto compute(StepInputs inputs, Lease& lease, const ImageLimits& limits) const -> Outputs override {
    if (inputs[0]->count() == 0) return std::vector{Tensor{DType::u8, {0, 0, 0, Picture::channels}}};
    PORTICO_TRY(lease.grow(inputs[0]->count() * sizeof(std::string_view)));
    const std::vector<std::string_view> files = strings_of(*inputs[0]);
    PORTICO_ASSIGN(const ImageCost cost, images_.cost(files, limits));
    PORTICO_TRY(lease.grow(cost.tensor_bytes + cost.decoding_bytes));
    PORTICO_ASSIGN(Tensor pictures, images_.convert(files, limits));
    return std::vector{std::move(pictures)};
  }

  ImageInput images_;
};

class Resize final : public PictureStep {
 public:
  Resize(ResizeStep settings, TensorSpec output, ImageInput images)
      : PictureStep{{.inputs = {picture_spec()}, .outputs = {std::move(output), frame_spec()}}},
        settings_{std::move(settings)},
        images_{std::move(images)} {}

 private:
  auto compute(StepInputs inputs, Lease& lease, const ImageLimits& limits) const -> Outputs override {
    const Tensor& pictures = *inputs[0];
    const std::int64_t rows = pictures.shape[0];
    // An empty list of pictures has no size of its own.
    const ImageSize own = rows == 0 ? ImageSize{1, 1} : ImageSize{pictures.shape[1], pictures.shape[2]};
    PORTICO_TRY(check_image_size(own, limits.max_pixels));
    const ImageSize size = settle_size(own, settings_.size, settings_.max_side, settings_.multiple_of);
    PORTICO_ASSIGN(Tensor resized, images_.resize(pictures, size, limits, lease));

    PORTICO_TRY(lease.grow(rows * sizeof(Frame)));
    const auto frames = std::views::repeat(images_.frame_of(own, size), rows);
    return std::vector{std::move(resized), tensor_of(DType::i64, {rows, 6}, frames, std::identity{})};
  }

  ResizeStep settings_;
  ImageInput images_;
};

class Crop final : public PictureStep {
 public:
  Crop() : PictureStep{{.inputs = {picture_spec(1), {"box", DType::f32}}, .outputs = {picture_spec()}}} {}

 private:
  auto compute(StepInputs inputs, Lease& lease, const ImageLimits& limits) const -> Outputs override {
    const Picture picture = Picture::in(*inputs[0], 0);
    PORTICO_TRY(check_image_size(picture.size, limits.max_pixels));
    const Tensor& box = *inputs[1];
    if (box.shape != Shape{1, 4} && box.shape != Shape{1, 4, 2}) {
      return invalid("input 'box' has shape {}, expected [1, 4] or [1, 4, 2]; run the step for each box",
                     describe(box.shape));
    }
    if (!std::ranges::all_of(box.values<float>(), [](float value) { return std::isfinite(value); })) {
      return invalid("input 'box' holds NaN or an infinity, expected pixels");
    }

    const Corners corners =
        box.shape.size() == 3 ? box.values<Corners>().front() : snap_to_pixels(box.values<Box>().front(), picture.size);
    const ImageSize size = size_of_crop(corners);
    if (const auto fits = check_image_size(size, limits.max_pixels); !fits)
      return Failure{fits.error().within("the crop")};
    Shape shape{1, size.height, size.width, Picture::channels};
    PORTICO_TRY(lease.grow(element_count(shape)));
    Buffer levels = Buffer::allocate(element_count(shape));
    crop(picture, corners, levels.as<std::uint8_t>().data());
    return std::vector{Tensor{DType::u8, std::move(shape), std::move(levels).freeze()}};
  }
};

}  // namespace

auto make(const DecodeImageStep&) -> Made {
  PORTICO_ASSIGN(ImageInput images, ImageInput::plan(picture_spec(), {}));
  return std::make_unique<DecodeImage>(std::move(images));
}

auto make(const ResizeStep& settings) -> Made {
  const auto [height, width] = settings.size;
  const bool has_free_side = height == any_size || width == any_size;
  if (!has_free_side && (settings.max_side || settings.multiple_of > 1)) {
    return invalid("'max_side' and 'multiple_of' apply to a side that is left free, but both sides are set");
  }
  if (has_free_side && settings.image.fit != ImageFit::stretch) {
    return invalid("an image has nothing to be cropped or padded to; set 'size'");
  }
  if (settings.max_side.value_or(settings.multiple_of) < settings.multiple_of) {
    return invalid("'max_side' is {}, which is less than 'multiple_of'", *settings.max_side);
  }

  ImageSettings image = settings.image;
  image.layout = image.layout.value_or(ImageLayout::nchw);
  const std::int64_t channels = image.color == ImageColor::gray ? 1 : 3;
  TensorSpec output{"image", settings.type,
                    image.layout == ImageLayout::nchw ? Shape{any_size, channels, height, width}
                                                      : Shape{any_size, height, width, channels}};
  PORTICO_ASSIGN(ImageInput images, ImageInput::plan(output, image));
  return std::make_unique<Resize>(settings, std::move(output), std::move(images));
}

auto make(const CropStep&) -> Made { return std::make_unique<Crop>(); }

}  // namespace portico::steps
