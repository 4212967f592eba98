#pragma once

#include "pyflame_vision/transforms/convert.h"
#include "pyflame_vision/transforms/crop.h"
#include "pyflame_vision/transforms/detection_steps.h"
#include "pyflame_vision/transforms/flip.h"
#include "pyflame_vision/transforms/normalize.h"
#include "pyflame_vision/transforms/pad.h"
#include "pyflame_vision/transforms/pipe_steps.h"
#include "pyflame_vision/transforms/resize.h"

namespace pyflame_vision::transforms {

using BasicSteps =
    std::tuple<CenterCrop, Compose, Crop, HorizontalFlip, Normalize, Pad, PILToTensor, RandomCrop,
               RandomHorizontalFlip, RandomResizedCrop, RandomVerticalFlip, Resize, ResizedCrop,
               ToDtype, ToImage, ToPILImage, ToTensor, VerticalFlip>;

/// Every step. Bindings and the JSON form follow from the lists.
using AllSteps = decltype(std::tuple_cat(std::declval<BasicSteps>(), std::declval<DetectionSteps>(),
                                         std::declval<PipeSteps>()));

}  // namespace pyflame_vision::transforms
