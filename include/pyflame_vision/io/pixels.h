#pragma once

#include <string>
#include <vector>

#include "pyflame_vision/io/decode.h"

namespace pyflame_vision::io {

/// Pixels as a file holds them, from a codec that knows nothing of read modes.
struct StoredPixels {
  /// [H, W, C] of any strides: gray or RGB, with or without alpha, or palette indices. For
  /// `unchanged`, any bands.
  Tensor pixels;
  /// Pillow's name for the channels.
  std::string mode;
  /// For mode "P": R, G, B and A of each index.
  std::vector<uint8_t> palette = {};
  /// The bits that reach white in an integer, 8 to 64.
  int bits = 8;
  /// The EXIF value to apply, 1 to 8.
  int orientation = 1;
};

/// An opened file over those pixels, for a `ReadOptions::fallback` to return. Deep samples are
/// reduced to 8 bits at once, by `value_range` if it is given. The rest is done on evaluation.
Image open_pixels(StoredPixels stored, ImageReadMode mode,
                  const std::optional<ValueRange>& value_range = {});

/// The extremes of a tensor of three axes, without NaN and infinities. Zeros if that leaves none.
ValueRange finite_range(const Tensor& samples);

}  // namespace pyflame_vision::io
