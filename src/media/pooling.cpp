#include "media/pooling.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

namespace portico {
namespace {

/// `tokens` holds a vector as large as `pooled` for each token.
template <class T>
void pool(std::span<const T> tokens, Pooling pooling, std::span<float> pooled) {
  const std::size_t size = pooled.size();
  const auto to_float = [](T value) { return static_cast<float>(value); };
  std::ranges::transform(pooling == Pooling::last ? tokens.last(size) : tokens.first(size), pooled.begin(), to_float);
  if (pooling == Pooling::cls || pooling == Pooling::last) return;

  const auto fold = [&](auto combine) {
    for (auto rest = tokens.subspan(size); !rest.empty(); rest = rest.subspan(size)) {
      std::ranges::transform(pooled, rest, pooled.begin(), combine, {}, to_float);
    }
  };
  if (pooling == Pooling::max) {
    fold(std::ranges::max);
    return;
  }
  fold(std::plus{});
  const std::size_t count = tokens.size() / size;
  for (float& sum : pooled) sum /= static_cast<float>(count);
}

}  // namespace

void normalize(std::span<float> vector) {
  constexpr double least_length = 1e-12;  // Zeros stay zeros.
  double squares = 0;
  for (const double value : vector) squares += value * value;
  const double length = std::max(std::sqrt(squares), least_length);
  for (float& value : vector) value = static_cast<float>(value / length);
}

auto embed(const Tensor& vectors, std::span<const std::size_t> lengths, const EmbeddingSettings& settings) -> Tensor {
  const auto size = static_cast<std::size_t>(vectors.shape.back());
  const std::size_t stride = vectors.count() / lengths.size();
  Buffer data = Buffer::allocate(lengths.size() * size * sizeof(float));
  for (std::size_t text = 0; text < lengths.size(); ++text) {
    const std::span<float> embedding = data.as<float>().subspan(text * size, size);
    const std::size_t tokens = settings.pooling ? lengths[text] : 1;
    visit_fixed_width(vectors.type, [&]<class T>(std::type_identity<T>) {
      pool(vectors.values<T>().subspan(text * stride, tokens * size), settings.pooling.value_or(Pooling::cls),
           embedding);
    });
    if (settings.normalize) normalize(embedding);
  }
  return {DType::f32, {std::ssize(lengths), vectors.shape.back()}, std::move(data).freeze()};
}

}  // namespace portico
