#include "media/channel_map.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <span>

namespace portico {
namespace {

auto check_per_channel(std::string_view name, std::span<const double> values, std::size_t channels) -> Result<void> {
  const bool all_alike = !values.empty() && std::ranges::adjacent_find(values, std::not_equal_to{}) == values.end();
  if (values.size() == channels || all_alike) return {};
  return invalid("the image's '{}' has {} values, but the input has {} channel{}", name, values.size(), channels,
                 channels == 1 ? "" : "s");
}

auto for_channel(std::span<const double> values, std::size_t channel) -> double {
  return values[std::min(channel, values.size() - 1)];
}

/// Whether the values for black and white fit `type`, with the levels between them still apart.
auto holds(DType type, double black, double white) -> bool {
  const auto [low, high] = std::minmax(black, white);
  if (is_floating(type))
    return std::max(-low, high) <= (type == DType::f16 ? 65504 : std::numeric_limits<float>::max());
  // Past 2^24, the kernels' floats skip whole numbers.
  const int bits = std::min(8 * static_cast<int>(width_of(type)), 24);
  const double lowest = type >= DType::i8 ? -std::ldexp(1, bits - 1) : 0;
  return std::rint(low) >= lowest && std::rint(high) < lowest + std::ldexp(1, bits) && high - low > 127;
}

}  // namespace

auto map_channels(DType type, const ImageAxes& axes, const ImageSettings& settings) -> Result<ChannelMap> {
  if (type == DType::boolean || type == DType::bytes)
    return invalid("an image needs a numeric input, not {}", name_of(type));
  ChannelMap map{.channels = static_cast<std::size_t>(axes.channels),
                 .reversed = settings.color == ImageColor::bgr,
                 .interleaved = axes.layout == ImageLayout::nhwc};
  PORTICO_TRY(check_per_channel("mean", settings.mean, map.channels));
  PORTICO_TRY(check_per_channel("std", settings.std, map.channels));
  for (std::size_t channel = 0; channel < map.channels; ++channel) {
    const double deviation = for_channel(settings.std, channel);
    const double scale = 1 / (settings.divide_by * deviation);
    const double black = -for_channel(settings.mean, channel) / deviation;
    if (!std::isnormal(scale) || !std::isfinite(black))
      return invalid("the image's 'divide_by', 'mean' and 'std' must be finite, and only 'mean' may be zero");
    if (const double white = black + 255 * scale; !holds(type, black, white))
      return invalid(
          "the image's 'divide_by', 'mean' and 'std' give values from {:.4g} to {:.4g}, which do not suit {}",
          black + 0.0, white, name_of(type));
    map.scale[channel] = static_cast<float>(scale);
    map.offset[channel] = static_cast<float>(black);
  }
  return map;
}

}  // namespace portico
