#include <algorithm>
#include <cstring>
#include <vector>

#include "io/channels.h"
#include "io/exif.h"
#include "io/jpeg/entropy.h"
#include "io/jpeg/outline.h"
#include "io/jpeg/session.h"
#include "io/jpeg/verdict.h"

namespace pyflame_vision::io {
namespace {

bool is_ink(J_COLOR_SPACE space) { return space == JCS_CMYK || space == JCS_YCCK; }

// Files store ink inverted, so each colour is its value times black's, rounded as Pillow rounds it.
void ink_to_light(uint8_t* pixels, int width, int channels) {
  const uint8_t* in = pixels;
  for (int x = 0; x < width; ++x, in += 4) {
    int rgb[3];
    for (int c = 0; c < 3; ++c) rgb[c] = in[3] - ((255 - in[c]) * in[3] + 127) / 255;
    if (channels >= 3)
      for (const int value : rgb) *pixels++ = static_cast<uint8_t>(value);
    else
      *pixels++ = luma(rgb[0], rgb[1], rgb[2]);
    if (channels % 2 == 0) *pixels++ = 255;
  }
}

void add_opaque_alpha(uint8_t* gray, ptrdiff_t width) {
  for (ptrdiff_t x = width - 1; x >= 0; --x) {
    gray[2 * x] = gray[x];
    gray[2 * x + 1] = 255;
  }
}

// Huffman coding spends at least a bit on each block.
int64_t fewest_jpeg_bytes(JpegSession& session) {
  int64_t blocks = 0;
  for (const auto& component : std::span(session->comp_info, session->num_components))
    blocks += int64_t{component.height_in_blocks} * component.width_in_blocks;
  return session->arith_code != 0 ? 0 : blocks / 8;
}

// Cropping and skipping in libjpeg go wrong where it smooths blocks, and where it reduces chroma
// less than luma and still has to interpolate it.
bool can_crop(const jpeg_decompress_struct& info, const JpegOutline& outline) {
  const int sampling = std::max(info.max_h_samp_factor, info.max_v_samp_factor);
  return !is_smoothed(info, outline) && (info.scale_denom == 1 || sampling <= 2);
}

class JpegRows final : public graph::RowDecoder {
 public:
  JpegRows(const EncodedBytes& encoded, DecodeSettings settings, Rect region)
      : outline_(outline_of_jpeg(bytes_of(encoded))),
        session_(encoded, outline_.data, tolerance_for(outline_, settings.allow_truncated)),
        channels_(channels_in(settings.mode, session_->num_components)),
        converts_ink_(is_ink(session_->jpeg_color_space) &&
                      settings.mode != ImageReadMode::unchanged),
        region_(region),
        margin_(region.left) {
    constexpr J_COLOR_SPACE kByChannels[] = {JCS_GRAYSCALE, JCS_GRAYSCALE, JCS_RGB, JCS_EXT_RGBA};
    session_->out_color_space =
        is_ink(session_->jpeg_color_space) ? JCS_CMYK : kByChannels[channels_ - 1];
    session_->scale_num = 1;
    session_->scale_denom = settings.reduction;
    session_.run(jpeg_start_decompress);
    if (!settings.allow_truncated) check_whole_jpeg(encoded, outline_, *session_, region.bottom());
    const Rect read = with_spare_chroma(region);
    const int scale = settings.reduction;
    entropy_ = replace_entropy_decoder(
        *session_, {read.top * scale, read.left * scale, read.height * scale, read.width * scale});
    if (can_crop(*session_, outline_)) {
      session_.run([&](j_decompress_ptr info) {
        auto left = static_cast<JDIMENSION>(read.left);
        auto width = static_cast<JDIMENSION>(read.width);
        jpeg_crop_scanline(info, &left, &width);
        margin_ -= static_cast<int>(left);
        if (region.top > 0) jpeg_skip_scanlines(info, region.top);
      });
    }
    row_.resize(size_t{4} * (session_->output_width + 1) + graph::kRowSlack);
  }

  const std::byte* row(int y) override {
    uint8_t* wanted = line() + ptrdiff_t{margin_} * session_->output_components;
    const auto next = static_cast<JDIMENSION>(region_.top + y + 1);
    if (session_->output_scanline < next) {
      session_.run([this, next](j_decompress_ptr info) {
        uint8_t* to = line();
        while (info->output_scanline < next) jpeg_read_scanlines(info, &to, 1);
      });
      if (converts_ink_)
        ink_to_light(wanted, region_.width, channels_);
      else if (channels_ == 2)
        add_opaque_alpha(wanted, region_.width);
    }
    return reinterpret_cast<const std::byte*>(wanted);
  }

  Tensor whole() {
    Tensor pixels = Tensor::empty({region_.height, region_.width, channels_}, DType::uint8);
    std::vector<uint8_t*> rows(region_.height);
    for (int y = 0; y < region_.height; ++y) {
      rows[y] = pixels.data<uint8_t>() + y * pixels.byte_stride(0);
      if (converts_ink_) std::memcpy(rows[y], row(y), pixels.byte_stride(0));
    }
    session_.run([&](j_decompress_ptr info) {
      while (info->output_scanline < info->output_height)
        jpeg_read_scanlines(info, &rows[info->output_scanline],
                            info->output_height - info->output_scanline);
    });
    return pixels;
  }

 private:
  // Misaligned on purpose: libjpeg-turbo writes aligned rows past the cache, and we read them next.
  uint8_t* line() { return row_.data() + 4; }

  // libjpeg treats the edges of a crop as the image's when it interpolates chroma, and changes its
  // method for a very narrow one. Spare chroma samples on each side keep a full decode's pixels.
  Rect with_spare_chroma(Rect region) {
    const auto spare = [](int sampling) { return sampling == 1 ? 0 : 2 * sampling; };
    const int across = spare(session_->max_h_samp_factor);
    const int top = std::max(region.top - spare(session_->max_v_samp_factor), 0);
    const int left = std::max(region.left - across, 0);
    const int right = std::min(region.right() + across, static_cast<int>(session_->output_width));
    return {top, left, region.bottom() - top, right - left};
  }

  JpegOutline outline_;
  JpegSession session_;
  std::shared_ptr<void> entropy_;
  int channels_;
  bool converts_ink_;
  Rect region_;
  int margin_;
  std::vector<uint8_t> row_;
};

int reduction_for(Size size, int shortest) {
  for (const int reduction : {8, 4, 2})
    if (shortest > 0 && std::min(size.height, size.width) / reduction >= shortest) return reduction;
  return 1;
}

int orientation_of(JpegSession& session) {
  using namespace std::string_view_literals;
  constexpr auto kExif = "Exif\0"sv;
  constexpr auto kXmp = "http://ns.adobe.com/xap/1.0/\0"sv;
  std::vector<uint8_t> exif;  // A long block is spread over several segments.
  ByteSpan xmp;
  for (auto* marker = session->marker_list; marker != nullptr; marker = marker->next) {
    const ByteSpan segment(marker->data, marker->data_length);
    if (has_tag(segment, 0, kExif) && segment.size() > kExif.size())
      exif.insert(exif.end(), segment.begin() + kExif.size() + 1, segment.end());
    if (has_tag(segment, 0, kXmp)) xmp = segment;
  }
  return orientation_in(exif, xmp);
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

OpenedImage open_natively(const EncodedBytes& encoded, const ReadOptions& options) {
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
  const auto image = std::make_shared<CodecImage<JpegRows>>(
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
  try {
    return open_natively(encoded, options);
  } catch (const UnsupportedVariant&) {
    // The fallback would take a tail of zeros for pixels.
    if (!options.allow_truncated && !outline_of_jpeg(bytes_of(encoded)).has_end)
      fail_decoding(encoded, "bad JPEG: it is truncated: it has no end marker");
    throw;
  }
}

}  // namespace pyflame_vision::io
