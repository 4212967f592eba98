#include "io/png/deep_png.h"

#include <cstring>

#include "io/codec.h"
#include "io/depth.h"

namespace pyflame_vision::io {
namespace {

/// Whether a colour of a row is over 255.
bool has_high_bits(const std::byte* row, const graph::ImageSpec& spec) {
  const int colours = spec.channels < 3 ? 1 : 3;
  for (int64_t x = 0; x < spec.size.width; ++x) {
    for (int c = 0; c < colours; ++c) {
      uint16_t value = 0;
      std::memcpy(&value, row + 2 * (x * spec.channels + c), 2);
      if (value > 255) return true;
    }
  }
  return false;
}

/// Adds the alpha of a file that names one colour as transparent.
Tensor with_keyed_alpha(const Tensor& levels, const EncodedBytes& encoded, ReadOptions options) {
  const int64_t colours = levels.shape()[2];
  options.mode = colours == 1 ? ImageReadMode::gray_alpha : ImageReadMode::rgb_alpha;
  const auto keyed = open_png(encoded, options).pixels;
  const auto [height, width] = keyed->spec().size;
  const auto rows = keyed->decode(Rect::covering({height, width}));
  Tensor pixels = Tensor::empty({height, width, colours + 1}, DType::uint8);
  const std::byte* in = levels.bytes();
  std::byte* out = pixels.bytes();
  for (int y = 0; y < height; ++y) {
    std::memcpy(out, rows->row(y), pixels.byte_stride(0));
    for (int x = 0; x < width; ++x, in += colours, out += colours + 1)
      std::memcpy(out, in, colours);
  }
  return pixels;
}

}  // namespace

std::optional<StoredPixels> read_deep_png(const EncodedBytes& encoded, const ReadOptions& options) {
  constexpr size_t kDepthAt = 24;
  if (options.mode == ImageReadMode::unchanged || !has_tag(bytes_of(encoded), kDepthAt, "\x10"))
    return std::nullopt;
  ReadOptions unchanged = options;
  unchanged.mode = ImageReadMode::unchanged;
  const OpenedImage opened = open_png(encoded, unchanged);
  const graph::ImageSpec spec = opened.pixels->spec();
  if (spec.dtype != DType::uint16) return std::nullopt;

  // Most files give themselves away in their first row, and are then decoded as any other.
  const auto rows = opened.pixels->decode(Rect::covering(spec.size));
  const Tensor samples =
      Tensor::empty({spec.size.height, spec.size.width, spec.channels}, DType::uint16);
  // Below a dark top, as depth maps have, reading on is quicker than starting again. libpng is
  // still needed for its gray and its keyed alpha.
  const int channels = channels_in(options.mode, 0);
  const bool keys_alpha = spec.channels % 2 == 1 && channels % 2 == 0;
  const bool needs_libpng = keys_alpha || (spec.channels >= 3 && channels < 3);
  const int searched = options.value_range ? 0 : spec.size.height / (needs_libpng ? 1 : 8);
  for (int y = 0; y < spec.size.height; ++y) {
    const std::byte* row = rows->row(y);
    if (y < searched && has_high_bits(row, spec)) return std::nullopt;
    std::memcpy(samples.bytes() + y * samples.byte_stride(0), row, samples.byte_stride(0));
  }
  Tensor levels = to_eight_bits(samples, spec.channels < 3 ? 1 : 3, 16, options.value_range);
  if (keys_alpha) levels = with_keyed_alpha(levels, encoded, options);
  return StoredPixels{levels, mode_of_samples(levels), {}, 8, opened.orientation};
}

}  // namespace pyflame_vision::io
