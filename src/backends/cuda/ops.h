#pragma once

#include <span>

#include "backends/cpu/op_kernels.h"

namespace pyflame_vision::backends::cuda {

template <class T>
struct RegionTaps {
  int64_t image;
  cpu::BinTaps<T> down;
  cpu::BinTaps<T> across;
};

/// `features` and `out` hold T.
template <class T>
void pool_regions(const Tensor& features, std::span<const RegionTaps<T>> regions, bool largest,
                  const Tensor& out);

/// `image` and `out` hold float32 or float64. It waits for the GPU, to say whether every grid value
/// was within `largest`.
bool sample_grid(const graph::GridRule& rule, const Tensor& image, const Tensor& grid,
                 double largest, const Tensor& out);

}  // namespace pyflame_vision::backends::cuda
