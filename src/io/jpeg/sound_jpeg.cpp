#include "pyflame_vision/io/sound_jpeg.h"

#include "io/jpeg/decoder/decoder.h"
#include "io/jpeg/plain_jpeg.h"
#include "io/jpeg/verdict.h"
#include "pyflame_vision/core/limits.h"

namespace pyflame_vision::io {
namespace {

std::optional<Image> open_sound_plain(const EncodedBytes& encoded, jpeg::Header header,
                                      ImageReadMode mode) {
  limits().max_file_size.check("decode_image", "the size of the file", encoded.bytes.numel());
  const JpegOutline outline = outline_of_jpeg(bytes_of(encoded));
  const jpeg::Frame& frame = header.frame();
  const char* pillow_mode = pillow_mode_for(channels_in(mode, frame.count));
  if (frame.is_progressive) {
    if (outline.omits_detail(frame.count)) return std::nullopt;
    return Image(decode_image(encoded, {.mode = mode}), Kind::file, pillow_mode);
  }
  if (!jpeg::Decoder::has_regular_markers(header, outline)) return std::nullopt;
  const DecodeSettings settings{.mode = mode, .allow_truncated = true};
  return Image(graph::Graph(plain_jpeg(encoded, std::move(header), settings, outline)), Kind::file,
               pillow_mode);
}

}  // namespace

std::optional<Image> open_sound_jpeg(const EncodedBytes& encoded, ImageReadMode mode) try {
  if (mode == ImageReadMode::usual) mode = ImageReadMode::rgb;
  if (native_format(encoded) != "JPEG") return std::nullopt;
  if (!encoded.bytes.is_contiguous())
    return open_sound_jpeg({encoded.bytes.clone(), encoded.name}, mode);
  if (std::optional<jpeg::Header> header = plain_header(encoded))
    return open_sound_plain(encoded, *std::move(header), mode);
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
