#pragma once

// Answers that name classes instead of giving every score.

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "backend/signature.h"
#include "media/detection.h"
#include "serving/model_version.h"
#include "tensor/tensor.h"

namespace portico::kserve {

/// The classification extension: BYTES elements "score:index[:label]", best first.
auto classify(const Tensor& scores, const TensorSpec& output, RowAxis row_axis, std::size_t count) -> Result<Tensor>;

/// For `?top=K`: a list of label, index and score for each row.
auto append_predictions(std::string& text, const Tensor& scores, const TensorSpec& output, std::size_t count)
    -> Result<void>;

/// A list of label, index, score and box for each image.
void append_detections(std::string& text, std::span<const std::vector<Detection>> by_image);

}  // namespace portico::kserve
