#pragma once

// The compressed pixels of GIF and TIFF, for a `ReadOptions::fallback` that has read the header.
// Data with any flaw gives nothing, and is left for the fallback's own decoder to judge.

#include <optional>
#include <vector>

#include "pyflame_vision/core/geometry.h"
#include "pyflame_vision/core/tensor.h"

namespace pyflame_vision::io {

/// The [H, W, 1] indices of the frame whose blocks start at `offset`.
std::optional<Tensor> unpack_gif_frame(const Tensor& file, int64_t offset, Size size,
                                       int index_bits, bool is_interlaced);

struct TiffStrips {
  std::vector<int64_t> offsets;
  std::vector<int64_t> lengths;
  int64_t rows_per_strip = 0;
  /// Deflate, or else LZW.
  bool is_deflated = false;
  /// Whether each sample is stored as its difference from the one to its left.
  bool is_predicted = false;
};

/// The [H, W, C] samples of strips: uint8, or uint16 in this machine's byte order.
std::optional<Tensor> unpack_tiff_strips(const Tensor& file, const TiffStrips& strips, Size size,
                                         int channels, DType dtype);

}  // namespace pyflame_vision::io
