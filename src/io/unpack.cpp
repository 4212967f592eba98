#include "pyflame_vision/io/unpack.h"

#include <cstring>

#include "io/codec.h"
#include "io/deflate.h"
#include "io/lzw.h"
#include "pyflame_vision/core/limits.h"

namespace pyflame_vision::io {
namespace {

ByteSpan checked_bytes(const Tensor& file) {
  if (file.dtype() != DType::uint8 || file.ndim() != 1 || !file.is_contiguous())
    fail<TypeError>("unpack", "a file is a contiguous 1-D uint8 tensor, got ", file.shape(), ' ',
                    file.dtype());
  return {file.data<const uint8_t>(), static_cast<size_t>(file.numel())};
}

Tensor pixels_with_slack(Size size, int channels, DType dtype) {
  check_image_size("unpack", size.height, size.width);
  const int64_t spare_rows = (int64_t{kLzwSlack} + size.width - 1) / size.width;
  return Tensor::empty({size.height + spare_rows, size.width, channels}, dtype)
      .narrow(0, 0, size.height);
}

std::span<uint8_t> rows_of(const Tensor& pixels, int64_t top, int64_t count) {
  return {pixels.data<uint8_t>() + top * pixels.byte_stride(0),
          static_cast<size_t>(count * pixels.byte_stride(0))};
}

Tensor deinterlaced(const Tensor& passes) {
  constexpr std::pair<int, int> kFirstRowAndStep[] = {{0, 8}, {4, 8}, {2, 4}, {1, 2}};
  Tensor pixels = Tensor::empty(passes.shape(), DType::uint8);
  int64_t stored = 0;
  for (const auto& [first, step] : kFirstRowAndStep)
    for (int64_t y = first; y < pixels.shape()[0]; y += step)
      std::ranges::copy(rows_of(passes, stored++, 1), rows_of(pixels, y, 1).begin());
  return pixels;
}

template <class T>
void add_left_neighbours(const Tensor& pixels) {
  const int64_t channels = pixels.shape()[2];
  const int64_t count = pixels.strides()[0];
  for (int64_t y = 0; y < pixels.shape()[0]; ++y) {
    T* row = pixels.data<T>() + y * count;
    for (int64_t c = 0; c < channels; ++c) {
      T sum = 0;
#pragma GCC unroll 4
      for (int64_t i = c; i < count; i += channels) row[i] = sum = static_cast<T>(sum + row[i]);
    }
  }
}

}  // namespace

std::optional<Tensor> unpack_gif_frame(const Tensor& file, int64_t offset, Size size,
                                       int index_bits, bool is_interlaced) {
  const ByteSpan bytes = checked_bytes(file);
  if (index_bits < 2 || index_bits > 8) return std::nullopt;
  std::vector<uint8_t> codes;
  for (size_t at = offset; at < bytes.size() && bytes[at] != 0; at += bytes[at] + 1) {
    const ByteSpan block =
        bytes.subspan(at + 1, std::min<size_t>(bytes[at], bytes.size() - at - 1));
    codes.insert(codes.end(), block.begin(), block.end());
  }
  const Tensor pixels = pixels_with_slack(size, 1, DType::uint8);
  if (!decode_gif_lzw(std::move(codes), index_bits, rows_of(pixels, 0, size.height)))
    return std::nullopt;
  return is_interlaced ? deinterlaced(pixels) : pixels;
}

std::optional<Tensor> unpack_tiff_strips(const Tensor& file, const TiffStrips& strips, Size size,
                                         int channels, DType dtype) {
  const ByteSpan bytes = checked_bytes(file);
  if (channels < 1 || (dtype != DType::uint8 && dtype != DType::uint16))
    fail("unpack", "strips hold channels of uint8 or uint16, got ", channels, " of ", dtype);
  if (strips.rows_per_strip < 1) return std::nullopt;
  const Tensor pixels = pixels_with_slack(size, channels, dtype);
  for (int64_t i = 0, top = 0; top < size.height; ++i) {
    if (i >= std::ssize(strips.offsets) || i >= std::ssize(strips.lengths)) return std::nullopt;
    const size_t offset = strips.offsets[i];
    const size_t length = strips.lengths[i];
    if (offset > bytes.size() || length > bytes.size() - offset) return std::nullopt;
    const ByteSpan packed = bytes.subspan(offset, length);
    const int64_t count = std::min(strips.rows_per_strip, size.height - top);
    const std::span<uint8_t> out = rows_of(pixels, top, count);
    if (!(strips.is_deflated ? inflate_exactly(packed, out)
                             : decode_tiff_lzw({packed.begin(), packed.end()}, out)))
      return std::nullopt;
    top += count;
  }
  if (strips.is_predicted && dtype == DType::uint8) add_left_neighbours<uint8_t>(pixels);
  if (strips.is_predicted && dtype == DType::uint16) add_left_neighbours<uint16_t>(pixels);
  return pixels;
}

}  // namespace pyflame_vision::io
