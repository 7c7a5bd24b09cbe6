find_package(hwy CONFIG REQUIRED)
find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_library(EXIF_LIBRARY exif REQUIRED)
find_library(WEBP_LIBRARY webp REQUIRED)
find_library(WEBP_DEMUX_LIBRARY webpdemux REQUIRED)

portico_library(media
  SOURCES bmp_decoder.cpp boxes.cpp channel_map.cpp crop.cpp ctc.cpp detection.cpp huffman_table.cpp image_axes.cpp
          image_decoder.cpp image_format.cpp image_geometry.cpp image_input.cpp image_settings.cpp jpeg_decoder.cpp
          jpeg_scan.cpp orientation.cpp padded_text.cpp picture.cpp pixel_kernels.cpp png_decoder.cpp pooling.cpp
          ranking.cpp rectangle.cpp regions.cpp resample.cpp taps.cpp tensor_canvas.cpp text_encoder.cpp token_rows.cpp
          webp_decoder.cpp
  USES backend
  PRIVATE hwy::hwy JPEG::JPEG PNG::PNG ${EXIF_LIBRARY} ${WEBP_DEMUX_LIBRARY} ${WEBP_LIBRARY})

# These instruction sets offer the kernels nothing over their predecessors.
target_compile_definitions(portico_media
  PUBLIC "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_AVX3_DL|HWY_AVX3_ZEN4|HWY_AVX3_SPR|HWY_AVX10_2)")
