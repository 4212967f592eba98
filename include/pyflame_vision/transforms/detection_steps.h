#pragma once

#include <tuple>

#include "pyflame_vision/transforms/annotation_steps.h"
#include "pyflame_vision/transforms/iou_crop.h"
#include "pyflame_vision/transforms/record.h"
#include "pyflame_vision/transforms/rescale_steps.h"

namespace pyflame_vision::transforms {

/// The steps for boxes and key points.
using DetectionSteps =
    std::tuple<ClampBoundingBoxes, ClampKeyPoints, ConvertBoundingBoxFormat, Letterbox,
               RandomIoUCrop, RandomResize, RandomShortestSize, RandomZoomOut, ScaleJitter,
               SetClampingMode, ToPureTensor, ZeroBoxes>;

}  // namespace pyflame_vision::transforms
