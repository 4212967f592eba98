#pragma once

#include "pyflame_vision/graph/warp.h"

namespace pyflame_vision::graph {

/// How `grid_sample` reads an image, as the back ends take it.
struct GridRule {
  enum class Padding : uint8_t { zeros, border, reflection };

  Warp::Sampling mode;
  Padding padding;
  bool align_corners;
};

}  // namespace pyflame_vision::graph
