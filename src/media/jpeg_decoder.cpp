#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdio>
#include <map>
#include <span>
#include <vector>

// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "media/image_decoder.h"
#include "media/jpeg_scan.h"

namespace portico {
namespace {

/// Each scan costs a pass over the whole picture, however few bytes it has. Encoders write about ten.
constexpr int max_scans = 100;

/// Warnings that cameras and editors cause in files whose pixels are all there.
constexpr std::array harmless_warnings{JWRN_ADOBE_XFORM, JWRN_BOGUS_ICC, JWRN_EXTRANEOUS_DATA, JWRN_JFIF_MAJOR,
                                       JWRN_NOT_SEQUENTIAL};

/// How libjpeg's replaceable entropy module begins. Its installed headers name the type but do not define it, so
/// its layout is no promise of the shared library: run with the release that was built against.
struct EntropyModule {
  void (*start_pass)(j_decompress_ptr);
  boolean (*decode_mcu)(j_decompress_ptr, JBLOCKROW*);
};
static_assert(LIBJPEG_TURBO_VERSION_NUMBER / 1'000'000 == 3, "compare EntropyModule with this version's jpegint.h");

/// Inks are stored inverted, as Adobe's programs write them.
void cmyk_to_rgb(std::span<Pixel> pixels) {
  for (Pixel& pixel : pixels)
    for (std::size_t ink = 0; ink < 3; ++ink) pixel[ink] = (pixel[ink] * pixel[3] + 127) / 255;
}

class JpegDecoder final : public ImageDecoder {
 public:
  explicit JpegDecoder(Bytes file) : file_{file} {
    jpeg_.client_data = this;
    jpeg_.err = jpeg_std_error(&errors_);
    errors_.error_exit = [](j_common_ptr jpeg) { owner(jpeg).escape(); };
    errors_.emit_message = [](j_common_ptr jpeg, int level) {
      if (level < 0 && !std::ranges::contains(harmless_warnings, jpeg->err->msg_code)) owner(jpeg).escape();
    };
    progress_.progress_monitor = [](j_common_ptr jpeg) {
      if (owner(jpeg).jpeg_.input_scan_number > max_scans) owner(jpeg).escape();
    };
  }

  ~JpegDecoder() override { jpeg_destroy_decompress(&jpeg_); }

  auto read_header() -> Result<ImageHeader> override {
    PORTICO_TRY(guarded([&] {
      jpeg_create_decompress(&jpeg_);
      jpeg_.progress = &progress_;
      jpeg_mem_src(&jpeg_, reinterpret_cast<const unsigned char*>(file_.data()), file_.size());
      jpeg_set_marker_processor(&jpeg_, JPEG_APP0 + 1, read_app1);
      jpeg_read_header(&jpeg_, TRUE);
    }));
    if (jpeg_.data_precision != 8)
      return invalid("{}-bit JPEG images are not supported; send an 8-bit JPEG or a PNG", jpeg_.data_precision);
    // Its scans go on decoding where their data ends, so damage goes unnoticed and a few bytes can take minutes.
    if (jpeg_.arith_code != FALSE)
      return invalid("arithmetic-coded JPEG images are not supported; send an ordinary JPEG or a PNG");
    one_scan_ = jpeg_has_multiple_scans(&jpeg_) == FALSE;
    return ImageHeader{.stored = {jpeg_.image_height, jpeg_.image_width},
                       .orientation = read_orientation(exif_),
                       .max_reduction = 8,
                       .held_bytes_per_pixel = one_scan_ ? 0 : sizeof(JCOEF) * jpeg_.num_components};
  }

  auto start(std::size_t reduction, Interval wanted) -> Result<Interval> override {
    jpeg_.out_color_space = jpeg_.num_components == 4 ? JCS_CMYK : JCS_EXT_RGBX;
    jpeg_.scale_num = 1;
    jpeg_.scale_denom = reduction;
    PORTICO_TRY(guarded([&] { jpeg_start_decompress(&jpeg_); }));

    // Colour is interpolated from neighbours, which a crop's outermost columns lack. If a progressive file leaves out
    // scans, each block is also smoothed with the two on either side.
    const std::size_t margin = 4 + (jpeg_.progressive_mode == FALSE ? 0 : 2 * DCTSIZE * jpeg_.max_h_samp_factor);
    JDIMENSION first = wanted.first - std::min(wanted.first, margin);
    JDIMENSION count = std::min<std::size_t>(wanted.end() + margin, jpeg_.output_width) - first;
    PORTICO_TRY(guarded([&] { jpeg_crop_scanline(&jpeg_, &first, &count); }));  // Refuses a lossless JPEG.
    if (one_scan_) take_over_scan();
    return Interval{first, count};
  }

  auto read_row(std::size_t row, Pixel* pixels) -> Result<void> override {
    PORTICO_TRY(guarded([&] {
      if (row > jpeg_.output_scanline) jpeg_skip_scanlines(&jpeg_, row - jpeg_.output_scanline);
      auto* samples = reinterpret_cast<JSAMPROW>(pixels);
      jpeg_read_scanlines(&jpeg_, &samples, 1);
    }));
    if (jpeg_.out_color_space == JCS_CMYK) cmyk_to_rgb({pixels, jpeg_.output_width});
    return {};
  }

  auto finish() -> Result<void> override {
    if (jpeg_.output_scanline == jpeg_.output_height) return {};
    std::vector<Pixel> last(jpeg_.output_width);
    return read_row(jpeg_.output_height - 1, last.data());
  }

 private:
  static auto owner(auto* jpeg) -> JpegDecoder& { return *static_cast<JpegDecoder*>(jpeg->client_data); }

  /// Finds the EXIF segment where it lies, since libjpeg would copy every segment of its kind.
  static auto read_app1(j_decompress_ptr jpeg) -> boolean {
    Bytes rest = owner(jpeg).unread();
    const Bytes field = take_up_to(rest, 2);
    const int length = field.size() == 2 ? std::to_integer<int>(field[0]) << 8 | std::to_integer<int>(field[1]) : 0;
    const Bytes segment = take_up_to(rest, std::max(length - 2, 0));
    if (owner(jpeg).exif_.empty() && as_text(segment).starts_with(exif_prefix)) owner(jpeg).exif_ = segment;
    jpeg->src->next_input_byte = reinterpret_cast<const JOCTET*>(rest.data());
    jpeg->src->bytes_in_buffer = rest.size();
    return TRUE;
  }

  /// Swaps libjpeg's Huffman decoder for our faster one. libjpeg has checked the tables, and does all the rest.
  void take_over_scan() {
    const auto table = [&](HuffmanTable::Kind kind, const JHUFF_TBL* source) {
      return &tables_.try_emplace(source, kind, std::span{source->bits}.last<16>(), source->huffval).first->second;
    };
    std::vector<JpegScan::BlockPlan> plan;
    for (const int member : std::span{jpeg_.MCU_membership}.first(jpeg_.blocks_in_MCU)) {
      const jpeg_component_info& component = *jpeg_.cur_comp_info[member];
      plan.push_back({.dc = table(HuffmanTable::Kind::dc, jpeg_.dc_huff_tbl_ptrs[component.dc_tbl_no]),
                      .ac = table(HuffmanTable::Kind::ac, jpeg_.ac_huff_tbl_ptrs[component.ac_tbl_no]),
                      .component = static_cast<std::size_t>(member),
                      .dc_only = component.DCT_h_scaled_size == 1});
    }
    scan_ = std::make_unique<JpegScan>(unread(), std::move(plan), jpeg_.restart_interval);
    reinterpret_cast<EntropyModule*>(jpeg_.entropy)->decode_mcu = [](j_decompress_ptr jpeg, JBLOCKROW* blocks) {
      JpegDecoder& self = owner(jpeg);
      self.scan_fault_ = self.scan_->decode_unit(blocks);
      if (self.scan_fault_ != JpegScan::Fault::none) self.escape();
      return boolean{TRUE};
    };
  }

  auto unread() const -> Bytes {
    return std::as_bytes(std::span{jpeg_.src->next_input_byte, jpeg_.src->bytes_in_buffer});
  }

  // NOLINTBEGIN(modernize-avoid-setjmp-longjmp): libjpeg's way to fail.
  [[noreturn]] void escape() { std::longjmp(on_error_, 1); }

  /// `calls` must hold nothing that has a destructor.
  auto guarded(auto calls) -> Result<void> {
    if (setjmp(on_error_) != 0) return failure();
    calls();
    return {};
  }
  // NOLINTEND(modernize-avoid-setjmp-longjmp)

  auto failure() -> Failure {
    switch (scan_fault_) {
      case JpegScan::Fault::truncated:
        return damaged(ImageFormat::jpeg, ends_early);
      case JpegScan::Fault::bad_code:
        return damaged(ImageFormat::jpeg, "its pixels cannot be decoded");
      case JpegScan::Fault::bad_restart:
        return damaged(ImageFormat::jpeg, "a restart marker is missing");
      case JpegScan::Fault::none:
        break;
    }
    if (jpeg_.input_scan_number > max_scans)
      return invalid("the JPEG file has more than {} scans; save it again with fewer", max_scans);
    if (errors_.msg_code == JERR_NOTIMPL || errors_.msg_code == JERR_CONVERSION_NOTIMPL)
      return invalid("this kind of JPEG, such as a lossless one, is not supported; send an ordinary JPEG or a PNG");
    if (errors_.msg_code == JWRN_JPEG_EOF || errors_.msg_code == JWRN_HIT_MARKER)
      return damaged(ImageFormat::jpeg, ends_early);
    std::array<char, JMSG_LENGTH_MAX> message{};
    errors_.format_message(reinterpret_cast<j_common_ptr>(&jpeg_), message.data());
    return damaged(ImageFormat::jpeg, message.data());
  }

  Bytes file_;
  Bytes exif_;
  bool one_scan_ = false;
  std::map<const JHUFF_TBL*, HuffmanTable> tables_;
  std::unique_ptr<JpegScan> scan_;
  JpegScan::Fault scan_fault_ = JpegScan::Fault::none;
  jpeg_decompress_struct jpeg_{};
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  std::jmp_buf on_error_{};
};

}  // namespace

auto make_jpeg_decoder(Bytes file) -> std::unique_ptr<ImageDecoder> { return std::make_unique<JpegDecoder>(file); }

}  // namespace portico
