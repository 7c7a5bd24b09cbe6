#include <algorithm>
#include <optional>
#include <utility>

#include "media/image_geometry.h"
#include "media/regions.h"
#include "media/tensor_of.h"
#include "pipeline/steps/makers.h"

namespace portico::steps {
namespace {

auto list_spec(std::string name, DType type) -> TensorSpec { return {std::move(name), type, Shape{any_size}}; }

auto boxes_spec() -> TensorSpec { return {"boxes", DType::f32, Shape{any_size, 4}}; }

auto corners_spec() -> TensorSpec { return {"corners", DType::f32, Shape{any_size, 4, 2}}; }

auto only_frame(const Tensor& frames) -> Result<Frame> {
  if (frames.shape[0] != 1) return invalid("input 'frame' has {} rows, expected that of one image", frames.shape[0]);
  const Frame frame = frames.values<Frame>().front();
  if (std::min({frame.width, frame.height, frame.own_width, frame.own_height}) < 1) {
    return invalid("input 'frame' has a size below 1, expected the output of a resize step");
  }
  return frame;
}

/// Many networks give a map of half or a quarter of their input's size, whose regions would all be misplaced.
auto check_covers(ImageSize map, const Frame& frame) -> Result<void> {
  // A cropped picture starts outside the map, unless it loses just its last pixel.
  const auto is_short = [](std::int64_t side, std::int64_t start, std::int64_t length) {
    return start >= 0 && length - 1 > side - start;
  };
  if (!is_short(map.width, frame.left, frame.width) && !is_short(map.height, frame.top, frame.height)) return {};
  return invalid(
      "input 'map' has {} x {} pixels, too few for the {} x {} of input 'frame'; give a map of the resized image's "
      "size, or no frame",
      map.width, map.height, frame.width, frame.height);
}

/// Boxes and corners alike are pairs of x and y.
auto restored(const Tensor& boxes, const Frame& frame) -> Tensor {
  return tensor_of(DType::f32, boxes.shape, boxes.values<Point>(), [&](Point point) { return frame.restore(point); });
}

class RestoreBoxes final : public BuiltInStep {
 public:
  RestoreBoxes() : BuiltInStep{{.inputs = {boxes_spec(), frame_spec()}, .outputs = {boxes_spec()}}} {}

 private:
  auto compute(StepInputs inputs, Lease& lease, const ImageLimits&) const -> Outputs override {
    const Tensor& boxes = *inputs[0];
    if (boxes.count() == 0) return std::vector{Tensor{boxes.type, boxes.shape}};  // There may be no frame either.
    PORTICO_ASSIGN(const Frame frame, only_frame(*inputs[1]));
    PORTICO_TRY(lease.grow(boxes.data.view.size()));
    return std::vector{restored(boxes, frame)};
  }
};

class Nms final : public BuiltInStep {
 public:
  explicit Nms(const DetectSettings& settings)
      : BuiltInStep{{.inputs = {boxes_spec(),
                                list_spec("scores", DType::f32),
                                {.name = "classes", .type = DType::i64, .shape = Shape{any_size}, .optional = true}},
                     .outputs = {boxes_spec(), list_spec("scores", DType::f32), list_spec("classes", DType::i64),
                                 list_spec("indices", DType::i64)}}},
        settings_{settings} {}

 private:
  auto compute(StepInputs inputs, Lease& lease, const ImageLimits&) const -> Outputs override {
    const std::int64_t count = inputs[0]->shape[0];
    for (std::size_t position = 1; position < inputs.size(); ++position) {
      if (!inputs[position] || inputs[position]->shape[0] == count) continue;
      return invalid("input '{}' has {} rows, expected one for each of the {} boxes", signature().inputs[position].name,
                     inputs[position]->shape[0], count);
    }
    PORTICO_TRY(lease.grow(count * sizeof(Candidate)));
    std::vector<Candidate> candidates(count);
    for (std::int64_t at = 0; at < count; ++at) {
      candidates[at] = {inputs[0]->values<Box>()[at], inputs[1]->values<float>()[at],
                        inputs[2] ? inputs[2]->values<std::int64_t>()[at] : 0, at};
    }

    const std::vector<Candidate> kept = suppress(std::move(candidates), settings_);
    const std::int64_t rows = std::ssize(kept);
    return std::vector{tensor_of(DType::f32, {rows, 4}, kept, &Candidate::box),
                       tensor_of(DType::f32, {rows}, kept, &Candidate::score),
                       tensor_of(DType::i64, {rows}, kept, &Candidate::class_index),
                       tensor_of(DType::i64, {rows}, kept, &Candidate::position)};
  }

  DetectSettings settings_;
};

class FindRegions final : public BuiltInStep {
 public:
  explicit FindRegions(const RegionSettings& settings)
      : BuiltInStep{{.inputs = {{"map", DType::f32, Shape{1, 1, any_size, any_size}},
                                {.name = "frame", .type = DType::i64, .shape = frame_spec().shape, .optional = true}},
                     .outputs = {corners_spec(), list_spec("scores", DType::f32)}}},
        settings_{settings} {}

 private:
  auto compute(StepInputs inputs, Lease& lease, const ImageLimits& limits) const -> Outputs override {
    const Tensor& map = *inputs[0];
    const ImageSize size{map.shape[2], map.shape[3]};
    PORTICO_TRY(check_image_size(size, limits.max_pixels));
    std::optional<Frame> frame;
    if (inputs[1]) {
      PORTICO_ASSIGN(frame, only_frame(*inputs[1]));
      PORTICO_TRY(check_covers(size, *frame));
    }
    PORTICO_TRY(lease.grow(map.count() * region_bytes_per_pixel));

    const std::vector<Region> regions = find_regions(map.values<float>(), size, settings_);
    const std::int64_t rows = std::ssize(regions);
    Tensor corners =
        tensor_of(DType::f32, {rows, 4, 2}, regions, [](const Region& region) { return region.rectangle.corners(); });
    if (frame) corners = restored(corners, *frame);
    return std::vector{std::move(corners), tensor_of(DType::f32, {rows}, regions, &Region::score)};
  }

  RegionSettings settings_;
};

}  // namespace

auto make(const RestoreBoxesStep&) -> Made { return std::make_unique<RestoreBoxes>(); }
auto make(const NmsStep& settings) -> Made { return std::make_unique<Nms>(settings.limits); }
auto make(const FindRegionsStep& settings) -> Made { return std::make_unique<FindRegions>(settings.regions); }

}  // namespace portico::steps
