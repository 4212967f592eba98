#pragma once

#include <memory>

#include "pyflame_vision/core/image_tensor.h"
#include "pyflame_vision/transforms/transform.h"

namespace pyflame_vision::transforms {

/// One axis of a resize, by any mode but the nearest ones.
struct AxisResize {
  int input;
  int output;
  InterpolationMode mode;
  bool antialias;
  /// Replaces the mode's kernel, if it has values.
  SampledKernel kernel = {};
  /// Pillow and torch differ in the last bit of the cubic.
  bool as_pillow = false;
};

enum class TapFormat : uint8_t {
  /// For uint8 pixels, as torchvision's v2 rounds them, and as Pillow does.
  torch_fixed,
  pillow_fixed,
  /// For float32 pixels, computed in float32 as torch does.
  floats,
  doubles,
};

/// Cached.
std::shared_ptr<const graph::TapTable> resize_taps(const AxisResize& axis, TapFormat format);

struct TapWindow {
  int first = 0;
  std::vector<double> weights;
};

/// Any weights, one window per output.
std::shared_ptr<const graph::TapTable> taps_from_windows(std::string name,
                                                         const std::vector<TapWindow>& windows,
                                                         graph::Summation summation);

}  // namespace pyflame_vision::transforms
