#include <future>
#include <vector>

#include "media/cases.h"
#include "media/image_geometry.h"

namespace portico::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;

/// The shape that a picture 70 wide and 45 high comes to, or the error.
auto shape_from(std::optional<Shape> declared, const ImageSettings& settings = {}, DType type = DType::f32)
    -> std::string {
  const std::string file = case_file("kind-RGB.png");
  const auto input = ImageInput::plan({.type = type, .shape = std::move(declared)}, settings);
  return input ? describe(must(input->convert(std::array{std::string_view{file}}, {})).shape) : message_of(input);
}

auto plan(Shape shape, const ImageSettings& settings = {}) -> ImageInput {
  return must(ImageInput::plan({.shape = std::move(shape)}, settings));
}

TEST(ImagePlan, InfersTheLayoutWhereTheShapeSettlesIt) {
  EXPECT_EQ(shape_from({{-1, 3, 8, 9}}), "[1, 3, 8, 9]");
  EXPECT_EQ(shape_from({{-1, 3, -1, -1}}), "[1, 3, 45, 70]");
  EXPECT_EQ(shape_from({{1, -1, -1, 1}}), "[1, 45, 70, 1]");
  EXPECT_EQ(shape_from({{-1, -1, 8, 9}}), "[1, 3, 8, 9]");
  EXPECT_EQ(shape_from({{-1, 8, 9, -1}}, {.color = ImageColor::gray}), "[1, 8, 9, 1]");
  EXPECT_EQ(shape_from({{3, -1, -1}}), "[3, 45, 70]");
  EXPECT_EQ(shape_from({{-1, -1, 3}}), "[45, 70, 3]");
  EXPECT_EQ(shape_from({{-1, 28, 28}}), "[1, 28, 28]");
  EXPECT_EQ(shape_from({{-1, 28, 28}}, {.layout = ImageLayout::nchw}), "[3, 28, 28]");
  EXPECT_EQ(shape_from({{-1, -1, -1}}, {.color = ImageColor::gray}), "[1, 45, 70]");
}

TEST(ImagePlan, AsksForTheLayoutOtherwise) {
  for (const Shape& shape : {Shape{1, 3, 8, 3}, Shape{-1, -1, -1, -1}, Shape{-1, -1, -1}})
    EXPECT_THAT(shape_from(shape), HasSubstr("set the image's 'layout'"));
  EXPECT_THAT(shape_from(std::nullopt), HasSubstr("set the image's 'layout'"));
  EXPECT_EQ(shape_from(std::nullopt, {.layout = ImageLayout::nhwc}), "[1, 45, 70, 3]");
}

TEST(ImagePlan, SettlesFreeSides) {
  EXPECT_EQ(shape_from({{1, 3, -1, -1}}, {.size = ImageSize{5, 6}}), "[1, 3, 5, 6]");
  EXPECT_EQ(shape_from({{1, 3, 90, -1}}), "[1, 3, 90, 140]");
  EXPECT_EQ(shape_from({{1, 3, -1, 14}}), "[1, 3, 9, 14]");
}

TEST(ImagePlan, RefusesInputsThatCannotHoldAPicture) {
  EXPECT_THAT(shape_from({{-1, 64}}), HasSubstr("3 or 4 dimensions"));
  EXPECT_THAT(shape_from({{1, 4, 8, 8}}), HasSubstr("1 or 3 channels"));
  EXPECT_THAT(shape_from({{1, 3, 0, 8}}), HasSubstr("no room"));
  EXPECT_THAT(shape_from({{1, 3, 8, 8}}, {}, DType::boolean), HasSubstr("numeric input, not BOOL"));
}

TEST(ImagePlan, NamesASettingThatCannotWork) {
  const Shape shape{1, 3, 8, 8};
  EXPECT_THAT(shape_from(shape, {.layout = ImageLayout::nhwc}), HasSubstr("'layout'"));
  EXPECT_THAT(shape_from(shape, {.size = ImageSize{9, 8}}), HasSubstr("'size' is [9, 8]"));
  EXPECT_THAT(shape_from({{1, 3, -1, -1}}, {.size = ImageSize{-1, 8}}), HasSubstr("each side must be from 1"));
  EXPECT_THAT(shape_from(shape, {.short_side = 9}), HasSubstr("'fit: crop'"));
  EXPECT_THAT(shape_from(shape, {.fit = ImageFit::crop, .short_side = 7}), HasSubstr("'short_side' is 7"));
  EXPECT_THAT(shape_from({{1, 3, -1, -1}}, {.fit = ImageFit::crop, .short_side = 7}), HasSubstr("set 'size'"));
  EXPECT_THAT(shape_from(shape, {.crop_fraction = 87.5}), HasSubstr("'crop_fraction' is 87.5"));
  EXPECT_THAT(shape_from(shape, {.pad = 256}), HasSubstr("'pad' is 256"));
  EXPECT_THAT(shape_from(shape, {.mean = {1, 2}}), HasSubstr("'mean' has 2 values, but the input has 3 channels"));
  EXPECT_THAT(shape_from(shape, {.std = {}}), HasSubstr("'std' has 0 values"));
  EXPECT_THAT(shape_from(shape, {.std = {0}}), HasSubstr("only 'mean' may be zero"));
  EXPECT_THAT(shape_from(shape, {.divide_by = 255}, DType::u8), HasSubstr("from 0 to 1, which do not suit UINT8"));
  EXPECT_THAT(shape_from(shape, {}, DType::i8), HasSubstr("from 0 to 255, which do not suit INT8"));
  EXPECT_EQ(shape_from(shape, {.mean = {128}}, DType::i8), "[1, 3, 8, 8]");
}

TEST(ImagePreset, AnUnknownNameListsThemAll) {
  EXPECT_EQ(must(image_preset("raw")), ImageSettings{});
  EXPECT_EQ(message_of(image_preset("coco")),
            "there is no image preset 'coco'; the presets are 'raw', 'unit', 'imagenet', 'yolo'");
}

TEST(ImagePlacement, FollowsThePresetsAndCoversAnOblongInput) {
  const auto numbers = [](const Placement& p) {
    return std::array{p.y.resized, p.x.resized, p.y.kept.first, p.x.kept.first, p.y.offset, p.x.offset};
  };
  EXPECT_THAT(numbers(place({480, 640}, {224, 224}, must(image_preset("imagenet")))),
              ElementsAre(256, 341, 16, 58, 0, 0));
  EXPECT_THAT(numbers(place({1080, 1920}, {640, 640}, must(image_preset("yolo")))),
              ElementsAre(360, 640, 0, 0, 140, 0));
  const ImageSettings short_side{.fit = ImageFit::crop, .short_side = 120};
  EXPECT_THAT(numbers(place({4, 7}, {4, 4}, {.fit = ImageFit::crop})), ElementsAre(4, 7, 0, 2, 0, 0));
  EXPECT_THAT(numbers(place({4, 7}, {4, 4}, {.fit = ImageFit::crop, .crop_rounds_down = true})),
              ElementsAre(4, 7, 0, 1, 0, 0));
  EXPECT_THAT(numbers(place({100, 400}, {100, 200}, short_side)), ElementsAre(120, 480, 10, 140, 0, 0));
  EXPECT_THAT(numbers(place({400, 100}, {100, 200}, short_side)), ElementsAre(800, 200, 350, 0, 0, 0));
}

void expect_mapped(const std::string& file, DType type, ImageLayout layout, const ImageSettings& base) {
  constexpr std::int64_t height = 21;
  constexpr std::int64_t width = 37;
  const Tensor rgb = must(convert_one(file, DType::u8, {height, width, 3}, {.fit = ImageFit::letterbox}));
  const bool planar = layout == ImageLayout::nchw;
  const Tensor tensor = must(convert_one(file, type, planar ? Shape{3, height, width} : Shape{height, width, 3}, base));
  const double precision = type == DType::bf16 || type == DType::f16 ? 0x1p-8 : 0;
  for (std::size_t i = 0; i < rgb.count(); ++i) {
    const std::size_t pixel = i / 3;
    const std::size_t channel = 2 - i % 3;
    const double expected = (rgb.values<std::uint8_t>()[i] / base.divide_by - base.mean[channel]) / base.std[channel];
    const std::size_t at = planar ? channel * height * width + pixel : pixel * 3 + channel;
    const double actual = visit_fixed_width(
        type, [&]<class T>(std::type_identity<T>) { return static_cast<double>(tensor.values<T>()[at]); });
    ASSERT_NEAR(actual, expected, 1e-6 + std::abs(expected) * precision) << name_of(type) << " at " << at;
  }
}

TEST(ImageValues, FollowTheFormulaInEveryTypeAndLayout) {
  for (const DTypeRow& row : dtypes) {
    if (row.type == DType::boolean || row.type == DType::bytes) continue;
    ImageSettings settings{.mean = std::vector<double>(3, row.type >= DType::i8 ? 128 : 0), .std = {1, 1, 1}};
    if (is_floating(row.type)) settings = must(image_preset("imagenet"));
    settings.fit = ImageFit::letterbox;
    settings.color = ImageColor::bgr;
    for (const char* name : {"turned-1.png", "turned-6.png"})
      for (const ImageLayout layout : {ImageLayout::nchw, ImageLayout::nhwc})
        expect_mapped(case_file(name), row.type, layout, settings);
  }
}

TEST(ImageValues, GrayFillsAllThreeChannels) {
  const std::string file = case_file("cat.png");
  const std::string gray{as_text(must(convert_one(file, DType::u8, {1, 1, 9, 9})).data.view)};
  EXPECT_EQ(as_text(must(convert_one(file, DType::u8, {1, 3, 9, 9}, {.color = ImageColor::gray})).data.view),
            gray + gray + gray);
}

class ImageBatch : public ::testing::Test {
 protected:
  std::string png = case_file("cat.png");
  std::string jpeg = case_file("large-6.jpg");
  std::string webp = case_file("kind-lossy.webp");
  std::vector<std::string_view> files{png, jpeg, webp};
};

TEST_F(ImageBatch, HasEachPictureInItsRowOnAnyThread) {
  const ImageInput input = plan({-1, 3, 19, 21});
  std::string rows;
  for (const std::string_view file : files) rows += as_text(must(input.convert(std::array{file}, {})).data.view);
  const auto convert = [&] { return must(input.convert(files, {})); };
  for (std::array running{std::async(std::launch::async, convert), std::async(std::launch::async, convert)};
       auto& result : running) {
    const Tensor tensor = result.get();
    EXPECT_THAT(tensor.shape, ElementsAre(3, 3, 19, 21));
    EXPECT_EQ(as_text(tensor.data.view), rows);
  }
}

TEST_F(ImageBatch, NamesTheElementAtFault) {
  EXPECT_THAT(message_of(plan({-1, 3, -1, -1}).convert(files, {})),
              StartsWith("element 1: the image comes to 601 x 897 pixels, but the first to 451 x 300"));
  files[1].remove_suffix(1000);
  EXPECT_THAT(message_of(plan({-1, 3, 8, 8}).convert(files, {})), StartsWith("element 1: the JPEG file is truncated"));
}

TEST_F(ImageBatch, MustSuitTheModel) {
  EXPECT_EQ(message_of(plan({1, 3, 8, 8}).convert(files, {})), "the model takes exactly 1 image at a time, not 3");
  EXPECT_EQ(message_of(plan({3, 8, 8}).convert(files, {})), "the model takes exactly 1 image at a time, not 3");
  EXPECT_THAT(message_of(plan({-1, 3, 8, 8}).convert({}, {})), HasSubstr("no images"));
  EXPECT_THAT(must(plan({-1, 8, 8}).convert(files, {})).shape, ElementsAre(3, 8, 8));
}

TEST_F(ImageBatch, IsHeldToTheLimits) {
  const ImageInput input = plan({-1, 3, 8, 8});
  const ImageLimits enough{.max_pixels = 897UZ * 601, .max_tensor_bytes = 3UZ * 3 * 8 * 8 * 4};
  EXPECT_EQ(must(input.cost(files, enough)).tensor_bytes, must(input.convert(files, enough)).data.view.size());

  const auto pixels = input.convert(files, {.max_pixels = enough.max_pixels - 1});
  ASSERT_THAT(message_of(pixels), AllOf(StartsWith("element 1: "), HasSubstr("--max-pixels")));
  EXPECT_EQ(pixels.error().code, Errc::too_large);
  const auto bytes = input.convert(files, {.max_tensor_bytes = enough.max_tensor_bytes - 1});
  ASSERT_THAT(message_of(bytes), AllOf(StartsWith("element 2: "), HasSubstr("--max-request-size")));
  EXPECT_EQ(bytes.error().code, Errc::too_large);
}

TEST_F(ImageBatch, IsHeldToSixteenOfTheLargestPictures) {
  const ImageInput input = plan({-1, 3, 8, 8});
  const ImageLimits limits{.max_pixels = 897UZ * 601};
  EXPECT_TRUE(input.cost(std::vector(16, files[1]), limits));
  EXPECT_THAT(message_of(input.cost(std::vector(17, files[1]), limits)),
              AllOf(StartsWith("element 16: the images together"), HasSubstr("--max-pixels")));
}

TEST(ImageCost, ComesFromHeadersAlone) {
  const std::string file = case_file("claims-100-million.png");
  const std::array<std::string_view, 1> files{file};
  EXPECT_EQ(must(plan({1, 3, 8, 8}).cost(files, {})).decoding_bytes, 400'000'000);
  EXPECT_THAT(message_of(plan({1, 3, -1, -1}).cost(files, {})), HasSubstr("FP32 [1, 3, 10000, 10000], are over"));
}

}  // namespace
}  // namespace portico::testing
