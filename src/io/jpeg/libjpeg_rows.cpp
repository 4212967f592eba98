#include "io/jpeg/libjpeg_rows.h"

#include <algorithm>
#include <cstring>

#include "io/channels.h"
#include "io/jpeg/verdict.h"

namespace pyflame_vision::io {
namespace {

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

// Cropping and skipping in libjpeg go wrong where it smooths blocks, and where it reduces chroma
// less than luma and still has to interpolate it.
bool can_crop(const jpeg_decompress_struct& info, const JpegOutline& outline) {
  const int sampling = std::max(info.max_h_samp_factor, info.max_v_samp_factor);
  return !is_smoothed(info, outline) && (info.scale_denom == 1 || sampling <= 2);
}

// libjpeg treats the edges of a crop as the image's when it interpolates chroma, and changes its
// method for a very narrow one. Spare chroma samples on each side keep a full decode's pixels.
Rect with_spare_chroma(const jpeg_decompress_struct& info, Rect region) {
  const int spare = info.max_h_samp_factor == 1 ? 0 : 2 * info.max_h_samp_factor;
  const int left = std::max(region.left - spare, 0);
  const int right = std::min(region.right() + spare, static_cast<int>(info.output_width));
  return {region.top, left, region.height, right - left};
}

}  // namespace

LibjpegRows::LibjpegRows(const EncodedBytes& encoded, DecodeSettings settings, Rect region)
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
  if (can_crop(*session_, outline_)) {
    const Rect read = with_spare_chroma(*session_, region);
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

const std::byte* LibjpegRows::row(int y) {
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

Tensor LibjpegRows::whole() {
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

}  // namespace pyflame_vision::io
