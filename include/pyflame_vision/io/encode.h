#pragma once

#include <cstdint>

#include "pyflame_vision/core/tensor.h"

// Each encoder takes a uint8 [C, H, W] image of any strides, and gives a 1-D uint8 tensor.

namespace pyflame_vision::io {

enum class ImageFormat : uint8_t { jpeg, png, webp };

inline constexpr int kDefaultQuality = 75;
inline constexpr int kDefaultCompression = 6;

/// Gray or RGB, as a baseline JPEG with 4:2:0 chroma. The quality is 1 to 100.
Tensor encode_jpeg(const Tensor& image, int quality = kDefaultQuality);

/// Gray or RGB, with or without alpha, and uint16 too. The level is 0 to 9.
Tensor encode_png(const Tensor& image, int compression_level = kDefaultCompression);

/// Gray or RGB, with or without alpha. The quality is 1 to 100, and 100 is lossless.
Tensor encode_webp(const Tensor& image, int quality = kDefaultQuality);

/// A PNG is the same at every quality.
Tensor encode_image(const Tensor& image, ImageFormat format, int quality = kDefaultQuality);

}  // namespace pyflame_vision::io
