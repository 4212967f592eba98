#include "pyflame_vision/utils/statistics.h"

#include <algorithm>

#include "pyflame_vision/core/error.h"

namespace pyflame_vision::utils {
namespace {

/// The squares of this many levels still fit 32 bits.
constexpr int64_t kRowsPerBand = 1 << 16;

// A sum for each column keeps the channels apart without a shuffle, so the loop vectorises.
void add_band(const Tensor& band, std::vector<ChannelSums>& sums) {
  const size_t length = band.shape()[1] * band.shape()[2];
  std::vector<uint32_t> values(length), squares(length);
  for (int64_t y = 0; y < band.shape()[0]; ++y) {
    const uint8_t* row = band.data<uint8_t>() + y * length;
    for (size_t x = 0; x < length; ++x) {
      const uint32_t level = row[x];
      values[x] += level;
      squares[x] += level * level;
    }
  }
  for (size_t x = 0; x < length; ++x) {
    sums[x % sums.size()].values += values[x];
    sums[x % sums.size()].squares += squares[x];
  }
}

}  // namespace

std::vector<ChannelSums> channel_sums(const Tensor& image) {
  if (image.ndim() != 3 || image.dtype() != DType::uint8)
    fail<TypeError>("channel_sums", "it takes one uint8 [C, H, W] image, got ", image.shape(), ' ',
                    image.dtype());
  Tensor pixels = image.move_axis(0, 2);
  if (!pixels.is_contiguous()) pixels = pixels.clone();
  std::vector<ChannelSums> sums(image.shape()[0]);
  const int64_t height = pixels.shape()[0];
  for (int64_t top = 0; top < height; top += kRowsPerBand)
    add_band(pixels.narrow(0, top, std::min(kRowsPerBand, height - top)), sums);
  return sums;
}

}  // namespace pyflame_vision::utils
