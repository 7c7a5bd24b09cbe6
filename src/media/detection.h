#pragma once

// From a detector's output to boxes, and boxes as the tensors that clients get.

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "backend/signature.h"
#include "base/result.h"
#include "media/boxes.h"
#include "tensor/tensor.h"

namespace portico {

/// How many classes an output scores boxes for, which may be `any_size`. Nothing if it cannot be a detector's.
auto detected_class_count(const TensorSpec& output) -> std::optional<std::int64_t>;

/// The boxes in one row of a detector's output, in the input's pixels. Each candidate counts for its best class only.
/// `output` must be FP32 or FP16, of a shape that `detected_class_count` accepts.
auto detect(const Tensor& output, std::int64_t row, const DetectSettings& settings) -> std::vector<Candidate>;

struct Detection {
  Box box;
  float score = 0;
  std::int64_t class_index = 0;
  std::string_view label;  ///< Empty if the class has no name.
  std::int64_t image = 0;  ///< Among those of the request.
};

/// Each has a row for every detection of a request.
auto detection_outputs() -> const std::vector<TensorSpec>&;

/// In the order of `detection_outputs`.
auto detection_tensors(std::span<const Detection> detections) -> std::vector<Tensor>;

/// The reverse, by image, for tensors in any order. Nothing unless they are those outputs alone, about that many
/// images. Labels are views of the tensors.
auto read_detections(std::span<const NamedTensor> outputs, std::size_t images)
    -> std::optional<std::vector<std::vector<Detection>>>;

}  // namespace portico
