#pragma once

// What roi_align and roi_pool share. Both are separable: a bin reads some rows times some columns.

#include <vector>

#include "backends/ops.h"
#include "pyflame_vision/ops/roi.h"

namespace pyflame_vision::ops {

using backends::AxisBins, backends::Region;

/// What each box reads, for back ends that pool by themselves. The shapes have been checked.
std::vector<Region<float>> regions_of(const ROIAlign& rule, const Dims& input, const Tensor& rois);

}  // namespace pyflame_vision::ops
