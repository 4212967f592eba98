#pragma once

#include "pyflame_vision/core/tensor.h"

namespace pyflame_vision::ops {

/// A `grid_sample` grid as contiguous float32, with every value checked, for back ends whose
/// kernels do not check as they go.
Tensor checked_grid(const Tensor& grid);

}  // namespace pyflame_vision::ops
