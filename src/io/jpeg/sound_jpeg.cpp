#include "pyflame_vision/io/sound_jpeg.h"

#include "io/jpeg/verdict.h"

namespace pyflame_vision::io {

std::optional<Image> open_sound_jpeg(const EncodedBytes& encoded, ImageReadMode mode) try {
  if (native_format(encoded) != "JPEG") return std::nullopt;
  // This checks the limits, before libjpeg takes any memory.
  Image opened = open_image(encoded, {.mode = mode, .allow_truncated = true});
  const JpegOutline outline = outline_of_jpeg(bytes_of(encoded));
  if (!outline.has_end) return std::nullopt;
  JpegSession session(encoded, outline.data, JpegTolerance::none);
  const bool is_usual = session->num_components == 1 || session->num_components == 3;
  if (!is_usual || session->arith_code != 0 || is_smoothed(*session, outline)) return std::nullopt;
  if (jpeg_has_multiple_scans(&*session) != 0)
    return Image(decode_image(encoded, {.mode = mode}), Kind::file, opened.mode);
  session.run(jpeg_start_decompress);  // It checks the tables and the sampling.
  if (!has_regular_markers(*session, outline)) return std::nullopt;
  return opened;
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace pyflame_vision::io
