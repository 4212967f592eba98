#pragma once

#include <cstdint>
#include <string_view>

#include "pyflame_vision/core/tensor.h"

namespace pyflame_vision {

enum class InterpolationMode : uint8_t {
  nearest,
  nearest_exact,
  bilinear,
  bicubic,
  box,
  hamming,
  lanczos,
};

std::string_view name_of(InterpolationMode mode);

enum class ColorSpace : uint8_t { rgb, bgr, gray, hsv };

constexpr int channel_count(ColorSpace space) { return space == ColorSpace::gray ? 1 : 3; }

/// Reads a shape as images: [..., C, H, W], or [H, W] for one channel.
struct ImageTensor {
  ImageTensor() = delete;

  /// Throws unless the shape is that of images within the limits. The batch may be empty.
  static void validate(const Dims& shape, std::string_view op = "ImageTensor");

  /// The axes before the channels.
  static Dims batch_shape(const Dims& shape) { return shape.slice(0, shape.size() - 3); }
  static int64_t batch_size(const Dims& shape) { return batch_shape(shape).product(); }
  static int num_channels(const Dims& shape) {
    return shape.size() < 3 ? 1 : static_cast<int>(shape[-3]);
  }
  static int height(const Dims& shape) { return static_cast<int>(shape[-2]); }
  static int width(const Dims& shape) { return static_cast<int>(shape[-1]); }
};

}  // namespace pyflame_vision
