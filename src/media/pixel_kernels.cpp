#include "media/pixel_kernels.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <type_traits>

// Highway includes this file again for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "media/pixel_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace portico::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<float, pixel_block>;
using Vector = hn::Vec<Floats>;
constexpr Floats floats;
constexpr hn::Rebind<std::int32_t, Floats> ints;
constexpr hn::Rebind<std::uint8_t, Floats> bytes;

HWY_INLINE auto load(const FloatPixel* line, std::size_t value) -> Vector {
  return hn::LoadU(floats, reinterpret_cast<const float*>(line) + value);
}

HWY_INLINE auto load(const Pixel* line, std::size_t value) -> Vector {
  const auto levels = hn::LoadU(bytes, reinterpret_cast<const std::uint8_t*>(line) + value);
  return hn::ConvertTo(floats, hn::PromoteTo(ints, levels));
}

HWY_INLINE void store(Vector vector, FloatPixel* line, std::size_t value) {
  hn::StoreU(vector, floats, reinterpret_cast<float*>(line) + value);
}

/// Halves go up, as in Pillow and OpenCV.
HWY_INLINE auto whole_levels(Vector levels) -> Vector {
  return hn::Floor(hn::Clamp(hn::Add(levels, hn::Set(floats, 0.5F)), hn::Zero(floats), hn::Set(floats, 255)));
}

void make_gray(Pixel* line, std::size_t pixels) {
  const hn::RebindToUnsigned<Floats> words;
  auto* packed = reinterpret_cast<std::uint32_t*>(line);
  for (std::size_t i = 0; i < pixels; i += hn::Lanes(words)) {
    const auto pixel = hn::LoadU(words, packed + i);
    const auto level = hn::Set(words, 0xFF);
    auto sum = hn::MulAdd(hn::And(pixel, level), hn::Set(words, 19595), hn::Set(words, 0x8000));
    sum = hn::MulAdd(hn::And(hn::ShiftRight<8>(pixel), level), hn::Set(words, 38470), sum);
    sum = hn::MulAdd(hn::And(hn::ShiftRight<16>(pixel), level), hn::Set(words, 7471), sum);
    hn::StoreU(hn::Mul(hn::ShiftRight<16>(sum), hn::Set(words, 0x010101)), words, packed + i);
  }
}

// Both blends keep four sums going, to hide the latency of each addition.

template <class Source>
HWY_INLINE void blend_any_rows(std::span<const Source* const> rows, const float* weights, std::size_t pixels,
                               FloatPixel* out) {
  const std::size_t lanes = hn::Lanes(floats);
  for (std::size_t i = 0; i < pixels * pixel_lanes; i += 4 * lanes) {
    Vector a = hn::Zero(floats);
    Vector b = a;
    Vector c = a;
    Vector d = a;
    for (std::size_t tap = 0; tap < rows.size(); ++tap) {
      const Vector weight = hn::Set(floats, weights[tap]);
      a = hn::MulAdd(load(rows[tap], i), weight, a);
      b = hn::MulAdd(load(rows[tap], i + lanes), weight, b);
      c = hn::MulAdd(load(rows[tap], i + 2 * lanes), weight, c);
      d = hn::MulAdd(load(rows[tap], i + 3 * lanes), weight, d);
    }
    store(a, out, i);
    store(b, out, i + lanes);
    store(c, out, i + 2 * lanes);
    store(d, out, i + 3 * lanes);
  }
}

void blend_byte_rows(std::span<const Pixel* const> rows, const float* weights, std::size_t pixels, FloatPixel* out) {
  blend_any_rows(rows, weights, pixels, out);
}

void blend_float_rows(std::span<const FloatPixel* const> rows, const float* weights, std::size_t pixels,
                      FloatPixel* out) {
  blend_any_rows(rows, weights, pixels, out);
}

using OnePixel = hn::FixedTag<float, pixel_lanes>;

HWY_INLINE auto add_tap(const FloatPixel& pixel, float weight, hn::Vec<OnePixel> sum) -> hn::Vec<OnePixel> {
  return hn::MulAdd(hn::LoadU(OnePixel{}, pixel.data()), hn::Set(OnePixel{}, weight), sum);
}

void blend_columns(const FloatPixel* line, const Taps& taps, FloatPixel* out) {
  const OnePixel one;
  const std::size_t count = taps.count;
  const std::size_t outputs = taps.first.size();
  const std::size_t* first = taps.first.data();
  const float* weights = taps.weights.data();
  std::size_t x = 0;
  for (; x + 4 <= outputs; x += 4, weights += 4 * count) {
    auto a = hn::Zero(one);
    auto b = a;
    auto c = a;
    auto d = a;
    for (std::size_t tap = 0; tap < count; ++tap) {
      a = add_tap(line[first[x] + tap], weights[tap], a);
      b = add_tap(line[first[x + 1] + tap], weights[count + tap], b);
      c = add_tap(line[first[x + 2] + tap], weights[2 * count + tap], c);
      d = add_tap(line[first[x + 3] + tap], weights[3 * count + tap], d);
    }
    hn::StoreU(a, one, out[x].data());
    hn::StoreU(b, one, out[x + 1].data());
    hn::StoreU(c, one, out[x + 2].data());
    hn::StoreU(d, one, out[x + 3].data());
  }
  for (; x < outputs; ++x, weights += count) {
    auto sum = hn::Zero(one);
    for (std::size_t tap = 0; tap < count; ++tap) sum = add_tap(line[first[x] + tap], weights[tap], sum);
    hn::StoreU(sum, one, out[x].data());
  }
}

void quantize(FloatPixel* line, std::size_t pixels) {
  for (std::size_t i = 0; i < pixels * pixel_lanes; i += hn::Lanes(floats)) store(whole_levels(load(line, i)), line, i);
}

HWY_INLINE auto map_channel(Vector levels, const ChannelMap& map, std::size_t channel) -> Vector {
  return hn::MulAdd(whole_levels(levels), hn::Set(floats, map.scale[channel]), hn::Set(floats, map.offset[channel]));
}

/// One vector's worth of pixels.
HWY_INLINE void normalize_vector(const FloatPixel* line, const ChannelMap& map, float* out, std::size_t plane_stride) {
  Vector red;
  Vector green;
  Vector blue;
  Vector ignored;
  hn::LoadInterleaved4(floats, reinterpret_cast<const float*>(line), red, green, blue, ignored);
  const Vector first = map_channel(map.reversed ? blue : red, map, 0);
  const Vector second = map_channel(green, map, 1);
  const Vector third = map_channel(map.reversed ? red : blue, map, 2);
  if (map.channels == 1) {
    hn::StoreU(first, floats, out);
  } else if (map.interleaved) {
    hn::StoreInterleaved3(first, second, third, floats, out);
  } else {
    hn::StoreU(first, floats, out);
    hn::StoreU(second, floats, out + plane_stride);
    hn::StoreU(third, floats, out + 2 * plane_stride);
  }
}

void normalize(const FloatPixel* line, std::size_t pixels, const ChannelMap& shared_map, float* out,
               std::size_t plane_stride) {
  const ChannelMap map = shared_map;  // A copy cannot alias `out`, so it stays in registers.
  const std::size_t lanes = hn::Lanes(floats);
  const std::size_t step = map.interleaved ? map.channels : 1;
  std::size_t x = 0;
  for (; x + lanes <= pixels; x += lanes) normalize_vector(line + x, map, out + x * step, plane_stride);
  if (x == pixels) return;
  std::array<float, 3 * pixel_block> tail{};
  normalize_vector(line + x, map, tail.data(), pixel_block);
  for (std::size_t plane = 0; plane < map.channels / step; ++plane)
    std::copy_n(&tail[plane * pixel_block], (pixels - x) * step, out + plane * plane_stride + x * step);
}

template <class T>
HWY_INLINE auto narrowed(Vector values) -> hn::Vec<hn::Rebind<T, Floats>> {
  if constexpr (std::is_same_v<T, std::int32_t>) {
    return hn::NearestInt(values);
  } else if constexpr (std::is_integral_v<T>) {
    return hn::DemoteTo(hn::Rebind<T, Floats>{}, hn::NearestInt(values));
  } else {
    return hn::DemoteTo(hn::Rebind<T, Floats>{}, values);
  }
}

template <class T>
void store_narrowed(std::span<const float> values, std::byte* destination) {
  const hn::Rebind<T, Floats> narrow;
  const std::size_t lanes = hn::Lanes(floats);
  auto* out = reinterpret_cast<T*>(destination);
  std::size_t i = 0;
  for (; i + lanes <= values.size(); i += lanes)
    hn::StoreU(narrowed<T>(hn::LoadU(floats, &values[i])), narrow, out + i);
  const std::size_t rest = values.size() - i;
  if (rest > 0) hn::StoreN(narrowed<T>(hn::LoadN(floats, &values[i], rest)), narrow, out + i, rest);
}

template <class T>
void store_widened(std::span<const float> values, std::byte* destination) {
  std::ranges::transform(values, reinterpret_cast<T*>(destination),
                         [](float value) { return static_cast<T>(std::is_integral_v<T> ? std::rint(value) : value); });
}

void store_as(DType type, std::span<const float> values, std::byte* out) {
  // NOLINTBEGIN(readability-avoid-return-with-void-value)
  switch (type) {
    case DType::u8:
      return store_narrowed<std::uint8_t>(values, out);
    case DType::i8:
      return store_narrowed<std::int8_t>(values, out);
    case DType::u16:
      return store_narrowed<std::uint16_t>(values, out);
    case DType::i16:
      return store_narrowed<std::int16_t>(values, out);
    case DType::i32:
      return store_narrowed<std::int32_t>(values, out);
    case DType::f16:
      return store_narrowed<hwy::float16_t>(values, out);
    case DType::bf16:
      return store_narrowed<hwy::bfloat16_t>(values, out);
    case DType::u32:
      return store_widened<std::uint32_t>(values, out);
    case DType::u64:
      return store_widened<std::uint64_t>(values, out);
    case DType::i64:
      return store_widened<std::int64_t>(values, out);
    case DType::f32:
      return store_widened<float>(values, out);
    case DType::f64:
      return store_widened<double>(values, out);
    case DType::boolean:
    case DType::bytes:
      abort_on_bug("a numeric type");
  }
  // NOLINTEND(readability-avoid-return-with-void-value)
}

}  // namespace
}  // namespace portico::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace portico {

HWY_EXPORT(make_gray);
HWY_EXPORT(blend_byte_rows);
HWY_EXPORT(blend_float_rows);
HWY_EXPORT(blend_columns);
HWY_EXPORT(quantize);
HWY_EXPORT(normalize);
HWY_EXPORT(store_as);

void make_gray(Pixel* line, std::size_t pixels) { HWY_DYNAMIC_DISPATCH(make_gray)(line, pixels); }

void blend_rows(std::span<const Pixel* const> rows, const float* weights, std::size_t pixels, FloatPixel* out) {
  HWY_DYNAMIC_DISPATCH(blend_byte_rows)(rows, weights, pixels, out);
}

void blend_rows(std::span<const FloatPixel* const> rows, const float* weights, std::size_t pixels, FloatPixel* out) {
  HWY_DYNAMIC_DISPATCH(blend_float_rows)(rows, weights, pixels, out);
}

void blend_columns(const FloatPixel* line, const Taps& taps, FloatPixel* out) {
  HWY_DYNAMIC_DISPATCH(blend_columns)(line, taps, out);
}

void quantize(FloatPixel* line, std::size_t pixels) { HWY_DYNAMIC_DISPATCH(quantize)(line, pixels); }

void normalize(const FloatPixel* line, std::size_t pixels, const ChannelMap& map, float* out,
               std::size_t plane_stride) {
  HWY_DYNAMIC_DISPATCH(normalize)(line, pixels, map, out, plane_stride);
}

void store_as(DType type, std::span<const float> values, std::byte* out) {
  HWY_DYNAMIC_DISPATCH(store_as)(type, values, out);
}

}  // namespace portico
#endif
