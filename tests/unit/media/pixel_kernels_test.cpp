// Each instruction set that this processor has, against plain loops.

#include "media/pixel_kernels.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include <gmock/gmock.h>
#include <hwy/targets.h>

namespace portico {
namespace {

constexpr std::array lengths{1UZ, 3UZ, 4UZ, 15UZ, 16UZ, 17UZ, 37UZ, 224UZ};

auto whole_level(float level) -> float { return std::clamp(std::floor(level + 0.5F), 0.0F, 255.0F); }

class PixelKernels : public ::testing::TestWithParam<std::int64_t> {
 protected:
  void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }

  auto between(float low, float high) -> float { return std::uniform_real_distribution{low, high}(random_); }

  /// Levels in floats overshoot, as a bicubic filter's do.
  template <class P>
  auto line_of(std::size_t pixels) -> std::vector<P> {
    std::vector<P> line(padded(pixels));
    for (P& pixel : line)
      for (auto& level : pixel) level = std::is_same_v<P, Pixel> ? between(0, 255.9) : between(-30, 285);
    return line;
  }

  template <class P>
  void check_blend_rows(std::size_t pixels) {
    const std::array lines{line_of<P>(pixels), line_of<P>(pixels), line_of<P>(pixels)};
    const std::array weights{-0.1F, 0.8F, 0.3F};
    std::vector<FloatPixel> out(padded(pixels));
    blend_rows(std::array{lines[0].data(), lines[1].data(), lines[2].data()}, weights.data(), pixels, out.data());
    for (std::size_t x = 0; x < pixels; ++x)
      for (std::size_t c = 0; c < 3; ++c)
        ASSERT_NEAR(out[x][c], lines[0][x][c] * -0.1 + lines[1][x][c] * 0.8 + lines[2][x][c] * 0.3, 1e-3);
  }

 private:
  std::mt19937 random_{1};  // NOLINT(bugprone-random-generator-seed)
};

TEST_P(PixelKernels, MakeGray) {
  for (const std::size_t pixels : lengths) {
    const auto color = line_of<Pixel>(pixels);
    auto gray = color;
    make_gray(gray.data(), pixels);
    for (std::size_t x = 0; x < pixels; ++x)
      for (std::size_t c = 0; c < 3; ++c)
        ASSERT_NEAR(gray[x][c], 0.299 * color[x][0] + 0.587 * color[x][1] + 0.114 * color[x][2], 0.51);
  }
}

TEST_P(PixelKernels, BlendRows) {
  for (const std::size_t pixels : lengths) {
    check_blend_rows<Pixel>(pixels);
    check_blend_rows<FloatPixel>(pixels);
  }
}

TEST_P(PixelKernels, BlendColumns) {
  const auto line = line_of<FloatPixel>(100);
  for (const std::size_t pixels : lengths) {
    const Taps taps = make_taps({.size = 100}, {pixels, {0, pixels}, 0, {0, 100}}, ImageFilter::bicubic, true);
    std::vector<FloatPixel> out(padded(pixels));
    blend_columns(line.data(), taps, out.data());
    for (std::size_t x = 0; x < pixels; ++x)
      for (std::size_t c = 0; c < 3; ++c) {
        double sum = 0;
        for (std::size_t tap = 0; tap < taps.count; ++tap)
          sum += line[taps.first[x] + tap][c] * taps.weights_of(x)[tap];
        ASSERT_NEAR(out[x][c], sum, 1e-3);
      }
  }
}

TEST_P(PixelKernels, Quantize) {
  for (const std::size_t pixels : lengths) {
    const auto line = line_of<FloatPixel>(pixels);
    auto out = line;
    quantize(out.data(), pixels);
    for (std::size_t x = 0; x < pixels; ++x)
      for (std::size_t c = 0; c < 3; ++c) ASSERT_EQ(out[x][c], whole_level(line[x][c]));
  }
}

TEST_P(PixelKernels, NormalizeWritesItsPixelsAndNothingElse) {
  for (ChannelMap map : {ChannelMap{}, ChannelMap{.channels = 1}, ChannelMap{.channels = 1, .interleaved = true},
                         ChannelMap{.reversed = true}, ChannelMap{.interleaved = true}}) {
    map.scale = {0.5, 2, -1};
    map.offset = {1, -2, 3};
    for (const std::size_t pixels : lengths) {
      const auto line = line_of<FloatPixel>(pixels);
      const std::size_t stride = pixels + 20;
      std::vector<float> expected(3 * stride, 999);
      auto out = expected;
      for (std::size_t x = 0; x < pixels; ++x)
        for (std::size_t c = 0; c < map.channels; ++c)
          expected[map.interleaved ? x * map.channels + c : c * stride + x] =
              whole_level(line[x][map.reversed ? 2 - c : c]) * map.scale[c] + map.offset[c];
      normalize(line.data(), pixels, map, out.data(), stride);
      ASSERT_EQ(out, expected);
    }
  }
}

TEST_P(PixelKernels, StoreAsRoundsToNearestAndWritesNothingElse) {
  for (const DTypeRow& row : dtypes) {
    if (row.type == DType::boolean || row.type == DType::bytes) continue;
    for (const std::size_t count : lengths) {
      std::vector<float> values(count);
      for (float& value : values) value = between(0, 255) - (row.type >= DType::i8 ? 128.0F : 0.0F);
      std::vector<std::byte> expected((count + 20) * row.width, std::byte{0x5A});
      auto out = expected;
      visit_fixed_width(row.type, [&]<class T>(std::type_identity<T>) {
        for (std::size_t i = 0; i < count; ++i)
          reinterpret_cast<T*>(expected.data())[i] =
              static_cast<T>(std::is_integral_v<T> ? std::rint(values[i]) : values[i]);
      });
      store_as(row.type, values, out.data());
      ASSERT_EQ(out, expected) << row.name;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Targets, PixelKernels, ::testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto& target) { return hwy::TargetName(target.param); });

}  // namespace
}  // namespace portico
