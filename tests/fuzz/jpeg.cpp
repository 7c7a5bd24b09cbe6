// Portico decodes a JPEG's scan itself. Whatever it accepts must have the pixels that libjpeg alone gives.

#include <cstdio>
#include <string_view>

#include <jpeglib.h>

#include "fuzzer.h"
#include "pictures.h"

namespace portico::fuzzing {
namespace {

void compare_with_libjpeg(Bytes file, const Pixels& ours) {
  jpeg_decompress_struct jpeg{};
  jpeg_error_mgr errors{};
  jpeg.err = jpeg_std_error(&errors);
  errors.error_exit = [](j_common_ptr) { abort_on_bug("libjpeg accepts what Portico does"); };
  errors.output_message = [](j_common_ptr) {};
  jpeg_create_decompress(&jpeg);
  jpeg_mem_src(&jpeg, reinterpret_cast<const unsigned char*>(file.data()), file.size());
  jpeg_read_header(&jpeg, TRUE);
  if (jpeg.num_components != 4) {  // It cannot turn inks into colours.
    jpeg.out_color_space = JCS_EXT_RGBX;
    jpeg.scale_denom = ours.reduction;
    jpeg_start_decompress(&jpeg);
    PORTICO_CHECK(jpeg.output_height == ours.height && jpeg.output_width == ours.width);
    std::vector<Pixel> theirs(ours.values.size());
    for (std::size_t row = 0; row < ours.height; ++row) {
      JSAMPROW samples = theirs[row * ours.width].data();
      jpeg_read_scanlines(&jpeg, &samples, 1);
    }
    PORTICO_CHECK(std::ranges::equal(ours.values, theirs, is_same_colour));
  }
  jpeg_destroy_decompress(&jpeg);
}

}  // namespace

void try_input(Bytes input) {
  // libjpeg's own pixels for this run of bytes depend on how much of the file follows it.
  constexpr std::string_view filled_data_byte{"\xFF\xFF\0", 3};
  const auto pixels = decode_and_crop(make_jpeg_decoder, input);
  if (pixels && !as_text(input).contains(filled_data_byte)) compare_with_libjpeg(input, *pixels);
}

}  // namespace portico::fuzzing
