#pragma once

// Images and their patches are the same values under different strides. These views give both the
// axes [..., C, H / P, P, W / P, P], so that a plain copy turns one into the other.

#include "pyflame_vision/core/geometry.h"
#include "pyflame_vision/core/tensor.h"

namespace pyflame_vision {

inline constexpr int kTileAxes = 5;

/// `image` is [..., C, H, W]. What does not fill a tile is left out.
inline Tensor tiles_of_image(const Tensor& image, int64_t side) {
  const Dims& shape = image.shape();
  const Dims& strides = image.strides();
  const int kept = image.ndim() - 2;
  return image.restrided(
      shape.slice(0, kept) + Dims{shape[-2] / side, side, shape[-1] / side, side},
      strides.slice(0, kept) +
          Dims{strides[-2] * side, strides[-2], strides[-1] * side, strides[-1]});
}

/// `patches` is [..., patches, C * P * P], cut from images of `size`.
inline Tensor tiles_of_patches(const Tensor& patches, Size size, int64_t side) {
  const int kept = patches.ndim() - 2;
  const int64_t across = size.width / side;
  const int64_t patch = patches.strides()[-2];
  const int64_t value = patches.strides()[-1];
  return patches.restrided(
      patches.shape().slice(0, kept) +
          Dims{patches.shape()[-1] / (side * side), size.height / side, side, across, side},
      patches.strides().slice(0, kept) +
          Dims{value * side * side, patch * across, value * side, patch, value});
}

}  // namespace pyflame_vision
