#pragma once

// What roi_align and roi_pool share. Both are separable: a bin reads some rows times some columns.

#include <vector>

#include "backends/cpu/op_kernels.h"
#include "pyflame_vision/ops/roi.h"

namespace pyflame_vision::ops {

/// What each bin reads along one axis.
template <class T>
struct AxisBins {
  using Tap = typename backends::cpu::BinTaps<T>::Tap;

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

/// What each box reads, for back ends that pool by themselves. The shapes have been checked.
std::vector<Region<float>> regions_of(const ROIAlign& rule, const Dims& input, const Tensor& rois);

/// Fills `out`, contiguous [K, C, height, width], with weighted sums or else with maxima.
template <class T>
void pool_regions(const Tensor& features, std::vector<Region<T>> regions, bool largest,
                  const Tensor& out);

}  // namespace pyflame_vision::ops
