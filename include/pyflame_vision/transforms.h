#pragma once

#include "pyflame_vision/transforms/convert.h"
#include "pyflame_vision/transforms/crop.h"
#include "pyflame_vision/transforms/flip.h"
#include "pyflame_vision/transforms/normalize.h"
#include "pyflame_vision/transforms/pad.h"
#include "pyflame_vision/transforms/resize.h"

namespace pyflame_vision::transforms {

/// Every step. The Python bindings are generated from this list.
using AllSteps =
    std::tuple<CenterCrop, Compose, Crop, HorizontalFlip, Normalize, Pad, PILToTensor, RandomCrop,
               RandomHorizontalFlip, RandomResizedCrop, RandomVerticalFlip, Resize, ResizedCrop,
               ToDtype, ToImage, ToPILImage, ToTensor, VerticalFlip>;

}  // namespace pyflame_vision::transforms
