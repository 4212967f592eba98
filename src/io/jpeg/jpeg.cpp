#include <algorithm>
#include <vector>

#include "io/exif.h"
#include "io/jpeg/libjpeg_rows.h"
#include "io/jpeg/plain_jpeg.h"
#include "io/jpeg/verdict.h"

namespace pyflame_vision::io {
namespace {

// Huffman coding spends at least a bit on each block.
int64_t fewest_jpeg_bytes(JpegSession& session) {
  int64_t blocks = 0;
  for (const auto& component : std::span(session->comp_info, session->num_components))
    blocks += int64_t{component.height_in_blocks} * component.width_in_blocks;
  return session->arith_code != 0 ? 0 : blocks / 8;
}

int64_t fewest_jpeg_bytes(const jpeg::Frame& frame) {
  int64_t blocks = 0;
  for (const jpeg::Component& component : std::span(frame.components).first(frame.count)) {
    const Size size = frame.size_of(component, 1);
    blocks += int64_t{size.height} * size.width;
  }
  return blocks / 8;
}

int reduction_for(Size size, int shortest) {
  for (const int reduction : {8, 4, 2})
    if (shortest > 0 && std::min(size.height, size.width) / reduction >= shortest) return reduction;
  return 1;
}

int orientation_of(const std::vector<ByteSpan>& segments) {
  using namespace std::string_view_literals;
  constexpr auto kExif = "Exif\0"sv;
  constexpr auto kXmp = "http://ns.adobe.com/xap/1.0/\0"sv;
  std::vector<uint8_t> exif;  // A long block is spread over several segments.
  ByteSpan xmp;
  for (const ByteSpan segment : segments) {
    if (has_tag(segment, 0, kExif) && segment.size() > kExif.size())
      exif.insert(exif.end(), segment.begin() + kExif.size() + 1, segment.end());
    if (has_tag(segment, 0, kXmp)) xmp = segment;
  }
  return orientation_in(exif, xmp);
}

int orientation_of(JpegSession& session) {
  std::vector<ByteSpan> segments;
  for (auto* marker = session->marker_list; marker != nullptr; marker = marker->next)
    segments.emplace_back(marker->data, marker->data_length);
  return orientation_of(segments);
}

// Most variants stop libjpeg at the header. These do so only later, or only in some of its builds.
void check_variant(const EncodedBytes& encoded, const jpeg_decompress_struct& info) {
  const auto lacks = [&](const auto&... variant) {
    fail<UnsupportedVariant>("decode_image", encoded.name, ": a JPEG with ", variant...,
                             " is not supported");
  };
  if (info.jpeg_color_space == JCS_UNKNOWN) lacks(info.num_components, " components");
  if (info.data_precision != 8) lacks(info.data_precision, " bits");
  if (info.progressive_mode == 0 && info.Ss != 0 && info.Se == 0) lacks("lossless coding");
#ifndef D_ARITH_CODING_SUPPORTED
  if (info.arith_code != 0) lacks("arithmetic coding");
#endif
}

std::optional<OpenedImage> open_plain(const EncodedBytes& encoded, const ReadOptions& options) {
  std::optional<jpeg::Header> header = plain_header(encoded);
  if (!header) return std::nullopt;
  const jpeg::Frame& frame = header->frame();
  if (frame.is_progressive && outline_of_jpeg(bytes_of(encoded)).omits_detail(frame.count))
    return std::nullopt;
  if (!options.allow_truncated) check_length(encoded, frame.size, fewest_jpeg_bytes(frame));
  const DecodeSettings settings{options.mode, options.allow_truncated,
                                reduction_for(frame.size, options.reduce_to)};
  const char* mode = pillow_mode_for(channels_in(options.mode, frame.count));
  const int orientation = options.apply_exif_orientation ? orientation_of(header->metadata()) : 1;
  return OpenedImage{plain_jpeg(encoded, *std::move(header), settings), mode, orientation};
}

OpenedImage open_by_libjpeg(const EncodedBytes& encoded, const ReadOptions& options) {
  JpegSession session(encoded, bytes_of(encoded), tolerance_for({}, options.allow_truncated),
                      options.apply_exif_orientation);
  check_header_size(encoded, session->image_height, session->image_width);
  check_variant(encoded, *session);
  const int channels = channels_in(options.mode, session->num_components);
  const Size size{static_cast<int>(session->image_height), static_cast<int>(session->image_width)};
  if (!options.allow_truncated) check_length(encoded, size, fewest_jpeg_bytes(session));
  const bool keeps_ink =
      is_ink(session->jpeg_color_space) && options.mode == ImageReadMode::unchanged;
  const int reduction = reduction_for(size, options.reduce_to);
  const Size reduced{(size.height + reduction - 1) / reduction,
                     (size.width + reduction - 1) / reduction};
  const auto image = std::make_shared<CodecImage<LibjpegRows>>(
      "JPEG", encoded, options, graph::ImageSpec{channels, reduced, DType::uint8}, reduction);
  // Versions of libjpeg-turbo smooth differently, so only Pillow's own gives Pillow's pixels.
  if (options.fallback && session->progressive_mode != 0 && reduction == 1 && !keeps_ink) {
    const JpegOutline outline = outline_of_jpeg(bytes_of(encoded));
    if (outline.has_end && is_smoothed(*session, outline)) {
      image->decode({0, 0, 1, 1});  // This reads every scan. Pillow would not notice a short one.
      fail<UnsupportedVariant>("decode_image", encoded.name, ": its scans omit coarse detail");
    }
  }
  return {image, keeps_ink ? "CMYK" : pillow_mode_for(channels), orientation_of(session)};
}

}  // namespace

OpenedImage open_jpeg(const EncodedBytes& encoded, const ReadOptions& options) {
  if (std::optional<OpenedImage> plain = open_plain(encoded, options)) return *std::move(plain);
  try {
    return open_by_libjpeg(encoded, options);
  } catch (const UnsupportedVariant&) {
    // The fallback would take a tail of zeros for pixels.
    if (!options.allow_truncated && !outline_of_jpeg(bytes_of(encoded)).has_end)
      fail_decoding(encoded, "bad JPEG: it is truncated: it has no end marker");
    throw;
  }
}

}  // namespace pyflame_vision::io
