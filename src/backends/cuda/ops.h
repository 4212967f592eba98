#pragma once

#include "backends/ops.h"

namespace pyflame_vision::backends::cuda {

void pool_regions(const Tensor& features, Regions regions, bool largest, const Tensor& out);

/// It waits for the GPU, to give its answer.
bool sample_grid(const graph::GridRule& rule, const Tensor& image, const Tensor& grid,
                 double largest, const Tensor& out);

}  // namespace pyflame_vision::backends::cuda
