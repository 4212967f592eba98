#pragma once

// The ops that a back end computes without a graph. Their arguments have been checked, and their
// results are not empty.

#include <variant>
#include <vector>

#include "backends/cpu/ops/op_kernels.h"
#include "pyflame_vision/core/tensor.h"

namespace pyflame_vision::backends {

/// What each bin reads along one axis.
template <class T>
struct AxisBins {
  using Tap = typename cpu::BinTaps<T>::Tap;

  /// Adds to the bin that is open, merging with a recent tap of the same pixel.
  void add(int pixel, T weight) {
    const size_t first = ends.empty() ? 0 : ends.back();
    for (size_t i = taps.size(); i > first && i + 2 > taps.size(); --i) {
      if (taps[i - 1].index != pixel) continue;
      taps[i - 1].weight += weight;
      return;
    }
    taps.push_back({pixel, weight});
  }
  void close_bin() { ends.push_back(static_cast<int>(taps.size())); }

  std::vector<Tap> taps;
  std::vector<int> ends;
};

template <class T>
struct Region {
  int64_t image = 0;
  AxisBins<T> down;
  AxisBins<T> across;
};

/// In the precision of the features.
using Regions = std::variant<std::vector<Region<float>>, std::vector<Region<double>>>;

/// The input and `out` are both float32 or both float64, and `out` is contiguous.
struct Ops {
  /// Fills `out`, [K, C, height, width], with weighted sums or else with maxima.
  void (*pool_regions)(const Tensor& features, Regions regions, bool largest, const Tensor& out);
  /// Returns false, with `out` unfinished, if a grid value is NaN or beyond `largest`.
  bool (*sample_grid)(const graph::GridRule& rule, const Tensor& image, const Tensor& grid,
                      double largest, const Tensor& out);
};

}  // namespace pyflame_vision::backends
