// Real files, sound and damaged, against what Pillow and OpenCV make of them.

#include <algorithm>
#include <map>
#include <random>
#include <vector>

#include "media/cases.h"
#include "media/image_decoder.h"
#include "media/image_format.h"

namespace portico::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;

struct Case {
  std::string description;
  std::string file;
  std::string expected;
  Shape shape;
  ImageSettings settings;
};

auto cases_in(std::string_view wanted_group) -> std::vector<Case> {
  const std::map<std::string, ImageFit> fits{
      {"stretch", ImageFit::stretch}, {"crop", ImageFit::crop}, {"letterbox", ImageFit::letterbox}};
  const std::map<std::string, ImageFilter> filters{
      {"bilinear", ImageFilter::bilinear}, {"bicubic", ImageFilter::bicubic}, {"nearest", ImageFilter::nearest}};
  std::vector<Case> cases;
  std::istringstream index{case_file("index.txt")};
  for (std::string line; std::getline(index, line);) {
    Case next{.description = line, .shape = {1, 0, 0, 0}, .settings = {.crop_fraction = 0.875}};
    std::string group;
    std::string fit;
    std::string filter;
    std::istringstream{line} >> group >> next.file >> next.expected >> next.shape[1] >> next.shape[2] >>
        next.shape[3] >> fit >> filter >> next.settings.antialias;
    next.settings.fit = fits.at(fit);
    next.settings.filter = filters.at(filter);
    next.settings.layout = ImageLayout::nhwc;
    next.settings.exact_decode = group == "jpeg";
    if (group == wanted_group) cases.push_back(next);
  }
  return cases;
}

/// In levels of 255.
struct Difference {
  int worst = 0;
  double mean = 0;
};

auto difference(std::span<const std::uint8_t> actual, std::string_view expected) -> Difference {
  EXPECT_EQ(actual.size(), expected.size());
  Difference found;
  for (std::size_t i = 0; i < std::min(actual.size(), expected.size()); ++i) {
    const int apart = std::abs(actual[i] - static_cast<std::uint8_t>(expected[i]));
    found.worst = std::max(found.worst, apart);
    found.mean += apart / static_cast<double>(actual.size());
  }
  return found;
}

void expect_within(std::string_view group, Difference allowed) {
  const auto cases = cases_in(group);
  ASSERT_FALSE(cases.empty());
  Difference largest;
  for (const Case& next : cases) {
    SCOPED_TRACE(next.description);
    const auto tensor = convert_one(case_file(next.file), DType::u8, next.shape, next.settings);
    EXPECT_EQ(message_of(tensor), "no error");
    if (!tensor) continue;
    const Difference found = difference(tensor->values<std::uint8_t>(), case_file(next.expected));
    EXPECT_LE(found.worst, allowed.worst);
    EXPECT_LE(found.mean, allowed.mean);
    largest = {std::max(largest.worst, found.worst), std::max(largest.mean, found.mean)};
  }
  ::testing::Test::RecordProperty("largest", std::format("worst {}, mean {:.2f}", largest.worst, largest.mean));
}

TEST(ImageParity, DecodesEveryKindOfFileExactlyAsPillowDoes) { expect_within("exact", {0, 0}); }
TEST(ImageParity, CropsEveryKindOfJpegAsPillowDoes) { expect_within("jpeg", {1, 0.5}); }
TEST(ImageParity, DecodesHuffmanScansExactlyAsLibjpegDoes) { expect_within("scan", {0, 0}); }
TEST(ImageParity, ResizesAsPillowDoes) { expect_within("pillow", {1, 0.5}); }
TEST(ImageParity, ResizesAsOpenCvDoesWithoutAntialiasing) { expect_within("opencv", {1, 0.5}); }
TEST(ImageParity, ReducedJpegDecodingStaysCloseToPillow) { expect_within("reduced", {6, 0.5}); }

TEST(ImageParity, CropsAJpegThatLacksItsLaterScansAsItDecodesTheWhole) {
  const std::string file = case_file("one-of-many-scans.jpg");
  const auto pixel_at = [&](std::size_t column, Interval wanted) {
    const auto decoder = make_jpeg_decoder(as_bytes(file));
    must(decoder->read_header());
    const Interval given = must(decoder->start(1, wanted));
    std::vector<Pixel> row(given.count);
    EXPECT_EQ(message_of(decoder->read_row(20, row.data())), "no error");
    return row[column - given.first];
  };
  constexpr std::size_t width = 70;
  for (std::size_t column = 0; column < width; ++column)
    EXPECT_EQ(pixel_at(column, {column, 1}), pixel_at(column, {0, width})) << column;
}

/// A centre crop, which needs neither the first rows nor the last.
auto cropped(std::string_view file) -> Result<Tensor> {
  return convert_one(file, DType::u8, {1, 3, 8, 8}, {.fit = ImageFit::crop, .short_side = 20},
                     {.max_pixels = 1'000'000});
}

auto every_kind() -> std::vector<std::string> {
  std::vector<std::string> names{"turned-6.jpg", "turned-6.png", "turned-6.webp", "large-6.jpg"};
  for (const auto& entry : std::filesystem::directory_iterator{IMAGE_CASES})
    if (const std::string name = entry.path().filename(); name.starts_with("kind-")) names.push_back(name);
  std::ranges::sort(names);
  return names;
}

/// Exactly as long as `file`, so that a sanitizer sees any read past the end.
auto tight_copy(std::string_view file) -> std::vector<char> { return {file.begin(), file.end()}; }

TEST(DamagedImage, FailsIfCutShortUnlessEveryPixelIsThere) {
  std::mt19937 random{1};  // NOLINT(bugprone-random-generator-seed)
  for (const std::string& name : every_kind()) {
    const std::string file = case_file(name);
    const Tensor whole = must(cropped(file));
    for (std::size_t trial = 0; trial < 300; ++trial) {
      const std::size_t size = std::array{file.size() - 1 - trial / 3, trial / 3, random() % file.size()}[trial % 3];
      SCOPED_TRACE(std::format("{} cut to {} of {}", name, size, file.size()));
      const auto tensor = cropped(std::string_view{tight_copy(file.substr(0, size))});
      if (!tensor) {
        EXPECT_EQ(tensor.error().code, Errc::invalid_argument);
        EXPECT_THAT(tensor.error().message, StartsWith("element 0: "));
        continue;
      }
      EXPECT_EQ(as_text(tensor->data.view), as_text(whole.data.view));
      EXPECT_TRUE(size + 12 >= file.size() || name == "kind-animated.png");
    }
  }
}

TEST(DamagedImage, FailsIfAJpegIsCutShortAndGivenAnEnd) {
  for (const char* name : {"kind-sampling-2.jpg", "kind-restarts.jpg", "kind-progressive.jpg", "rocket.jpg"}) {
    const std::string file = case_file(name);
    EXPECT_EQ(message_of(cropped(file.substr(0, file.size() - 20) + "\xFF\xD9")),
              "element 0: the JPEG file is truncated or corrupt: it ends before the picture does")
        << name;
  }
}

TEST(DamagedImage, FailsIfAJpegLosesARestartInterval) {
  std::string file = case_file("kind-restarts.jpg");
  const std::size_t from = file.rfind("\xFF\xD1");
  file.erase(from, file.rfind("\xFF\xD2") - from);
  EXPECT_THAT(message_of(cropped(file)), HasSubstr("truncated or corrupt"));
}

TEST(DamagedImage, NeverCrashesOrPrintsAndNeverChangesAPngUnnoticed) {
  std::mt19937 random{2};  // NOLINT(bugprone-random-generator-seed)
  ::testing::internal::CaptureStderr();
  for (const std::string& name : every_kind()) {
    const std::string sound = case_file(name);
    const Tensor whole = must(cropped(sound));
    for (std::size_t trial = 0; trial < 300; ++trial) {
      auto file = tight_copy(sound);
      const std::size_t reach = std::min(file.size(), std::array{64UZ, 700UZ, file.size()}[trial % 3]);
      for (std::size_t flips = 1 + random() % 3; flips > 0; --flips)
        file[random() % reach] = static_cast<char>(random() % 4 == 0 ? 0xFF : random());
      const auto tensor = cropped(std::string_view{file});
      if (!tensor) {
        EXPECT_THAT(tensor.error().message, StartsWith("element 0: ")) << name;
      } else if (name.starts_with("kind-") && name.ends_with(".png")) {
        EXPECT_EQ(as_text(tensor->data.view), as_text(whole.data.view)) << name << ", trial " << trial;
      }
    }
  }
  EXPECT_EQ(::testing::internal::GetCapturedStderr(), "");
}

TEST(OddImage, IsRefusedWithTheCause) {
  const auto refusal = [](const char* name) {
    return message_of(convert_one(case_file(name), DType::u8, {1, 3, 8, 8}));
  };
  EXPECT_THAT(refusal("many-scans.jpg"), HasSubstr("more than 100 scans"));
  EXPECT_THAT(refusal("12-bit.jpg"), HasSubstr("12-bit JPEG images are not supported"));
  EXPECT_THAT(refusal("arithmetic.jpg"), HasSubstr("arithmetic-coded JPEG images are not supported"));
  EXPECT_THAT(refusal("lossless-gray.jpg"), HasSubstr("such as a lossless one, is not supported"));
  EXPECT_THAT(refusal("lossless-rgb.jpg"), HasSubstr("such as a lossless one, is not supported"));
  EXPECT_THAT(refusal("surplus.png"), HasSubstr("more pixels than its header declares"));
  EXPECT_THAT(refusal("holds-png.bmp"), HasSubstr("compression 5 are not supported"));
  EXPECT_THAT(refusal("claims-long-side.png"), HasSubstr("no side may be over 1000000"));
  EXPECT_THAT(refusal("claims-2-billion.png"), AllOf(HasSubstr("2147483647 x 2147483647"), HasSubstr("--max-pixels")));
}

TEST(OddImage, GivesPixelsThatABmpJumpsOverTheFirstColor) {
  const Tensor tensor = must(convert_one(case_file("jumps.bmp"), DType::u8, {1, 1, 2, 2}));
  EXPECT_THAT(tensor.values<std::uint8_t>(), ElementsAre(7, 9, 7, 7));
}

TEST(OddImage, CropsAStripWithoutResizingAllOfIt) {
  // Resized whole, either would be 256 x 15,360,000 pixels.
  for (const char* name : {"strip-1x60000.png", "strip-60000x1.png"})
    EXPECT_EQ(message_of(convert_one(case_file(name), DType::f32, {1, 3, 224, 224}, must(image_preset("imagenet")))),
              "no error");
}

TEST(ImageFormat, OthersAreRefusedByName) {
  using namespace std::string_literals;
  const std::map<std::string, std::string> names{
      {case_file("other.gif"), "GIF"},
      {case_file("other.tiff"), "TIFF"},
      {case_file("other.avif"), "AVIF"},
      {case_file("other.jp2"), "JPEG 2000"},
      {case_file("other.j2k"), "JPEG 2000"},
      {case_file("other.pdf"), "PDF"},
      {case_file("other.ico"), "ICO"},
      {case_file("other.ppm"), "Netpbm"},
      {"\0\0\0\30ftypheic\0\0\0\0mif1heic"s, "HEIC"},
      {"\0\0\0\14JXL \r\n\x87\n"s, "JPEG XL"},
      {"\xEF\xBB\xBF<?xml version='1.0'?>\n<svg/>", "SVG"},
  };
  for (const auto& [file, name] : names) {
    EXPECT_TRUE(looks_like_image(as_bytes(file))) << name;
    EXPECT_EQ(message_of(cropped(file)),
              "element 0: " + name + " images are not supported; send a JPEG, PNG, WebP or BMP file");
  }
}

TEST(ImageFormat, TextIsNotAnImage) {
  for (const char* text : {"", " ", R"({"a":"<svg ftypheic"})", R"(["a ftypheic"])", "BMW makes cars and bikes"})
    EXPECT_FALSE(looks_like_image(as_bytes(text))) << text;
  EXPECT_THAT(message_of(cropped("cat.jpg")), HasSubstr("bytes that begin 'cat.jpg' are not an image"));
  EXPECT_THAT(message_of(cropped("")), HasSubstr("the image is empty"));
}

}  // namespace
}  // namespace portico::testing
