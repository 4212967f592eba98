#pragma once

#include <string>
#include <vector>

#include "pyflame_vision/io/decode.h"

namespace pyflame_vision::io {

/// Pixels as a file holds them, from a codec that knows nothing of read modes.
struct StoredPixels {
  /// [H, W, C] of any strides: gray or RGB, with or without alpha, or palette indices.
  Tensor pixels;
  /// Pillow's name for the channels.
  std::string mode;
  /// For mode "P": R, G, B and A of each index.
  std::vector<uint8_t> palette = {};
  /// The bits that integer levels use, 8 to 16. Floats are read as 0 to 1.
  int bits = 8;
  /// The EXIF value to apply, 1 to 8.
  int orientation = 1;
};

/// An opened file over those pixels, for a `ReadOptions::fallback` to return. They are converted
/// and turned when it is evaluated.
Image open_pixels(StoredPixels stored, ImageReadMode mode);

}  // namespace pyflame_vision::io
