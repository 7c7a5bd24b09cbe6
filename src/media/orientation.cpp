#include "media/orientation.h"

#include <array>
#include <memory>
#include <string>

#include <libexif/exif-data.h>
#include <libexif/exif-utils.h>

namespace portico {
namespace {

/// For the tag's values 1 to 8.
constexpr std::array orientations{
    Orientation{},
    Orientation{.mirror_x = true},
    Orientation{.mirror_x = true, .mirror_y = true},
    Orientation{.mirror_y = true},
    Orientation{.transpose = true},
    Orientation{.mirror_y = true, .transpose = true},
    Orientation{.mirror_x = true, .mirror_y = true, .transpose = true},
    Orientation{.mirror_x = true, .transpose = true},
};

auto orientation_tag(ExifData& data) -> std::size_t {
  // The first directory alone: the second describes the thumbnail.
  const ExifEntry* entry = exif_content_get_entry(data.ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (!entry || !entry->data) return 0;
  const ExifByteOrder order = exif_data_get_byte_order(&data);
  if (entry->format == EXIF_FORMAT_SHORT && entry->size >= 2) return exif_get_short(entry->data, order);
  if (entry->format == EXIF_FORMAT_LONG && entry->size >= 4) return exif_get_long(entry->data, order);
  return 0;
}

}  // namespace

auto read_orientation(Bytes exif) -> Orientation {
  if (exif.empty()) return {};
  constexpr std::size_t most_read = 64UZ << 10;  // libexif looks no further.
  std::string block{as_text(take_up_to(exif, most_read))};
  if (!block.starts_with(exif_prefix)) block.insert(0, exif_prefix);

  const std::unique_ptr<ExifData, decltype(&exif_data_unref)> data{exif_data_new(), exif_data_unref};
  if (!data) return {};
  exif_data_unset_option(data.get(), EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
  exif_data_load_data(data.get(), reinterpret_cast<const unsigned char*>(block.data()), block.size());
  const std::size_t tag = orientation_tag(*data);
  return tag >= 1 && tag <= orientations.size() ? orientations[tag - 1] : Orientation{};
}

}  // namespace portico
