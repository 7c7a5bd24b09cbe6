#pragma once

// A pipeline's built-in steps as plain data. docs/steps.md says what each does.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "media/detect_settings.h"
#include "media/image_settings.h"
#include "media/region_settings.h"
#include "tensor/shape.h"

namespace portico {

struct DecodeImageStep {
  static constexpr std::string_view name = "decode_image";

  auto operator==(const DecodeImageStep&) const -> bool = default;
};

struct ResizeStep {
  static constexpr std::string_view name = "resize";

  ImageSettings image;
  DType type = DType::f32;
  ImageSize size{any_size, any_size};  ///< A free side follows the picture, within the next two.
  std::optional<std::int64_t> max_side;
  std::int64_t multiple_of = 1;

  auto operator==(const ResizeStep&) const -> bool = default;
};

struct CropStep {
  static constexpr std::string_view name = "crop";

  auto operator==(const CropStep&) const -> bool = default;
};

struct RestoreBoxesStep {
  static constexpr std::string_view name = "restore_boxes";

  auto operator==(const RestoreBoxesStep&) const -> bool = default;
};

struct NmsStep {
  static constexpr std::string_view name = "nms";

  DetectSettings limits;  ///< Its format is not used.

  auto operator==(const NmsStep&) const -> bool = default;
};

struct FindRegionsStep {
  static constexpr std::string_view name = "find_regions";

  RegionSettings regions;

  auto operator==(const FindRegionsStep&) const -> bool = default;
};

struct TopKStep {
  static constexpr std::string_view name = "top_k";

  std::size_t k = 1;
  bool softmax = false;
  std::vector<std::string> labels;

  auto operator==(const TopKStep&) const -> bool = default;
};

struct CtcDecodeStep {
  static constexpr std::string_view name = "ctc_decode";

  std::vector<std::string> labels;  ///< Of every class but the blank.
  bool blank_is_last = false;

  auto operator==(const CtcDecodeStep&) const -> bool = default;
};

struct CompareStep {
  static constexpr std::string_view name = "compare";

  std::optional<double> at_least;
  std::optional<double> below;

  auto operator==(const CompareStep&) const -> bool = default;
};

using StepSettings = std::variant<DecodeImageStep, ResizeStep, CropStep, RestoreBoxesStep, NmsStep, FindRegionsStep,
                                  TopKStep, CtcDecodeStep, CompareStep>;

}  // namespace portico
