#pragma once

#include <cstdint>

#include "pyflame_vision/core/geometry.h"
#include "pyflame_vision/graph/grid_rule.h"

namespace pyflame_vision::backends {

/// A run of a grid's positions, and the image that they sample. Strides are in elements.
template <class T>
struct GridRun {
  graph::GridRule rule;
  const T* image;
  int64_t channels;
  Size size;
  int64_t channel_stride;
  /// With these, each offset within a channel is a non-negative int.
  int row_stride;
  int column_stride;

  /// (x, y) pairs.
  const T* grid;
  int count;
  T* out;
  int64_t out_channel_stride;
};

}  // namespace pyflame_vision::backends
