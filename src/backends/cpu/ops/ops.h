#pragma once

#include "backends/ops.h"

namespace pyflame_vision::backends::cpu {

void pool_regions(const Tensor& features, Regions regions, bool largest, const Tensor& out);

bool sample_planes(const graph::GridRule& rule, const Tensor& image, const Tensor& grid,
                   double largest, const Tensor& out);

}  // namespace pyflame_vision::backends::cpu
