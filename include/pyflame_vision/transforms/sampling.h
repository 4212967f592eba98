#pragma once

#include <optional>

#include "pyflame_vision/core/image_tensor.h"
#include "pyflame_vision/transforms/sample.h"

namespace pyflame_vision::transforms {

/// What a warp puts outside the image. As in torchvision, none is not quite zero: a tensor's edge
/// then fades once instead of twice.
using WarpFill = std::optional<Fill>;

}  // namespace pyflame_vision::transforms
