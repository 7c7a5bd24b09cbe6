#pragma once

#include <cstddef>
#include <span>

#include "media/text_settings.h"
#include "tensor/tensor.h"

namespace portico {

/// Scales it to a length of 1.
void normalize(std::span<float> vector);

/// FP32 [texts, size], from floats of shape [texts, tokens, size], or [texts, size] if the settings have no pooling.
/// Only the first `lengths` tokens of each text count, of which there must be at least one.
auto embed(const Tensor& vectors, std::span<const std::size_t> lengths, const EmbeddingSettings& settings) -> Tensor;

}  // namespace portico
