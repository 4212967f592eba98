#pragma once

#include <array>

#include "pyflame_vision/nn/functional.h"

namespace pyflame_vision::nn {

/// A kernel's positions along one axis.
struct Positions {
  int side;
  int kernel;
  int stride;
  int dilation;
  int before;
  int count;
};

/// Down and across [N, C, H, W]. Refuses bad settings, and an input that is smaller than the
/// kernel.
std::array<Positions, 2> slide(const char* op, const Dims& input, int64_t kernel_height,
                               int64_t kernel_width, const Sliding& sliding);

}  // namespace pyflame_vision::nn
