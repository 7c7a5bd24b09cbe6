#pragma once

#include <cstddef>

namespace portico {

/// How a detector lays out its output.
enum class DetectFormat {
  yolov8,  ///< [N, 4 + classes, candidates]: each box's centre and size in the input's pixels, then its scores.
};

/// How an output's candidates become boxes.
struct DetectSettings {
  DetectFormat format = DetectFormat::yolov8;
  double min_score = 0.25;
  double iou = 0.7;  ///< A box that overlaps a better one of its class by more than this is dropped.
  std::size_t max_boxes = 300;

  auto operator==(const DetectSettings&) const -> bool = default;
};

}  // namespace portico
