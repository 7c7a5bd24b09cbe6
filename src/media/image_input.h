#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "backend/signature.h"
#include "base/result.h"
#include "media/channel_map.h"
#include "media/image_axes.h"
#include "media/image_settings.h"
#include "tensor/tensor.h"

namespace portico {

class Lease;
struct Frame;

struct ImageLimits {
  std::size_t max_pixels = 128'000'000;      ///< In one picture.
  std::size_t max_tensor_bytes = 1UZ << 30;  ///< For the whole batch.
};

/// What a conversion will take, as far as the files' headers tell.
struct ImageCost {
  std::size_t tensor_bytes = 0;
  std::size_t decoding_bytes = 0;  ///< Held only during `convert`, by files that must be decoded whole.
};

/// Turns encoded pictures into one input of a model. Callable from any thread. No message names the input.
class ImageInput {
 public:
  /// Fails if the input cannot take pictures with these settings, naming the setting to change.
  static auto plan(const TensorSpec& spec, const ImageSettings& settings) -> Result<ImageInput>;

  /// Reads headers only. Fails as `convert` would on anything that they show.
  auto cost(std::span<const std::string_view> encoded, const ImageLimits& limits) const -> Result<ImageCost>;

  /// One picture to each row. An error about one of them begins "element N". Limits are checked before memory is
  /// taken, and refuse with `Errc::too_large`.
  auto convert(std::span<const std::string_view> encoded, const ImageLimits& limits) const -> Result<Tensor>;

  /// As `convert`, from UINT8 [N, height, width, 3] to a `size` that the input allows. Grows `lease` first.
  auto resize(const Tensor& pictures, ImageSize size, const ImageLimits& limits, Lease& lease) const -> Result<Tensor>;

  /// Where `convert` has put each picture. Reads headers only.
  auto frames_of(std::span<const std::string_view> encoded) const -> Result<std::vector<Frame>>;

  /// Where `resize` puts a picture.
  auto frame_of(ImageSize picture, ImageSize size) const -> Frame;

  auto takes_one_at_a_time() const -> bool { return axes_.batch.value_or(1) == 1; }

 private:
  struct Batch {
    ImageSize size;
    ImageCost cost;
  };

  ImageInput(DType type, const ImageAxes& axes, const ChannelMap& map, ImageSettings settings);

  auto survey(std::span<const std::string_view> encoded, const ImageLimits& limits) const -> Result<Batch>;
  auto draw(std::string_view file, ImageSize size, std::byte* row) const -> Result<void>;

  DType type_;
  ImageAxes axes_;
  ChannelMap map_;
  ImageSettings settings_;
};

}  // namespace portico
