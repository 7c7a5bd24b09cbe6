#pragma once

// Answers that name the best classes instead of giving every score.

#include <cstddef>
#include <string>

#include "backend/signature.h"
#include "serving/model_version.h"
#include "tensor/tensor.h"

namespace portico::kserve {

/// The classification extension: BYTES elements "score:index[:label]", best first.
auto classify(const Tensor& scores, const TensorSpec& output, RowAxis row_axis, std::size_t count) -> Result<Tensor>;

/// For `?top=K`: a list of label, index and score for each row.
auto append_predictions(std::string& text, const Tensor& scores, const TensorSpec& output, std::size_t count)
    -> Result<void>;

}  // namespace portico::kserve
