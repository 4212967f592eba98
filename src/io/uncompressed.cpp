#include "io/uncompressed.h"

#include <cstdlib>
#include <cstring>

#include "io/codec.h"
#include "io/depth.h"

namespace pyflame_vision::io {
namespace {

/// Where the pixels lie in a file, in bytes.
struct PlainLayout {
  int64_t offset, height, width;
  int channels, pixel_bytes;
  int row_alignment = 1;
  bool bottom_up = false;
  bool blue_first = false;
  bool is_deep = false;
};

std::optional<PlainLayout> bmp_layout(ByteSpan file) {
  constexpr size_t kFileHeader = 14;
  constexpr size_t kShortestInfo = 40;
  if (file.size() < kFileHeader + kShortestInfo || !has_tag(file, 0, "BM")) return std::nullopt;
  const size_t offset = little_endian(file, 10, 4);
  const size_t info = little_endian(file, 14, 4);
  const int64_t width = static_cast<int32_t>(little_endian(file, 18, 4));
  const int64_t height = static_cast<int32_t>(little_endian(file, 22, 4));
  const auto bits = static_cast<int>(little_endian(file, 28, 2));
  const bool is_packed = little_endian(file, 30, 4) != 0;
  if (info < kShortestInfo || offset < kFileHeader + info || is_packed ||
      (bits != 24 && bits != 32))
    return std::nullopt;
  return PlainLayout{static_cast<int64_t>(offset), std::abs(height), width, 3, bits / 8,
                     /*row_alignment=*/4,
                     /*bottom_up=*/height > 0,
                     /*blue_first=*/true};
}

std::optional<PlainLayout> netpbm_layout(ByteSpan file) {
  if (!has_tag(file, 0, "P5") && !has_tag(file, 0, "P6")) return std::nullopt;
  size_t at = 2;
  const auto is_within = [&](int low, int high) {
    return at < file.size() && file[at] >= low && file[at] <= high;
  };
  const auto is_space = [&] { return is_within('\t', '\r') || is_within(' ', ' '); };
  int64_t numbers[3] = {};
  for (int64_t& number : numbers) {
    if (!is_space()) return std::nullopt;
    while (is_space() || is_within('#', '#')) {
      if (file[at++] != '#') continue;
      while (at < file.size() && file[at] != '\n' && file[at] != '\r') ++at;
    }
    while (is_within('0', '9') && number <= INT32_MAX) number = 10 * number + (file[at++] - '0');
  }
  const auto [width, height, white] = numbers;
  if ((white != 255 && white != 65535) || !is_space()) return std::nullopt;
  const int channels = file[1] == '5' ? 1 : 3;
  const bool is_deep = white == 65535;
  return PlainLayout{.offset = static_cast<int64_t>(at + 1),
                     .height = height,
                     .width = width,
                     .channels = channels,
                     .pixel_bytes = is_deep ? 2 * channels : channels,
                     .is_deep = is_deep};
}

Tensor padded_with_zeros(const Tensor& bytes, int64_t size) {
  Tensor padded = Tensor::empty({size}, DType::uint8);
  std::memcpy(padded.bytes(), bytes.bytes(), bytes.numel());
  std::memset(padded.bytes() + bytes.numel(), 0, size - bytes.numel());
  return padded;
}

Tensor from_big_endian(const Tensor& bytes, const Dims& shape) {
  Tensor samples = Tensor::empty(shape, DType::uint16);
  const uint8_t* in = bytes.data<uint8_t>();
  auto* out = samples.data<uint16_t>();
  for (int64_t i = 0, count = samples.numel(); i < count; ++i)
    out[i] = static_cast<uint16_t>(in[2 * i] << 8 | in[2 * i + 1]);
  return samples;
}

}  // namespace

std::optional<StoredPixels> view_uncompressed(const EncodedBytes& encoded, bool allow_truncated) {
  std::optional<PlainLayout> found = bmp_layout(bytes_of(encoded));
  if (!found) found = netpbm_layout(bytes_of(encoded));
  if (!found) return std::nullopt;
  const PlainLayout& layout = *found;
  check_header_size(encoded, layout.height, layout.width);

  const int64_t used = layout.width * layout.pixel_bytes;
  const int64_t row_bytes = used + (-used & (layout.row_alignment - 1));
  const int64_t last_row = (layout.height - 1) * row_bytes;
  const int64_t held = std::max<int64_t>(encoded.bytes.numel() - layout.offset, 0);
  if (held < last_row + used && !allow_truncated)
    fail_decoding(encoded, "it is truncated: it has ", held, " of its ", last_row + used,
                  " bytes of pixels");
  Tensor bytes = encoded.bytes.narrow(0, encoded.bytes.numel() - held, held);
  if (held < last_row + used) bytes = padded_with_zeros(bytes, last_row + used);

  if (layout.is_deep) {
    const Tensor samples = from_big_endian(bytes, {layout.height, layout.width, layout.channels});
    return StoredPixels{samples, mode_of_samples(samples), {}, 16};
  }
  const Tensor pixels(
      bytes.bytes() + (layout.bottom_up ? last_row : 0) + (layout.blue_first ? 2 : 0), DType::uint8,
      {layout.height, layout.width, layout.channels},
      {layout.bottom_up ? -row_bytes : row_bytes, layout.pixel_bytes, layout.blue_first ? -1 : 1},
      bytes.owner(), /*read_only=*/true);
  return StoredPixels{pixels, pillow_mode_for(layout.channels)};
}

}  // namespace pyflame_vision::io
