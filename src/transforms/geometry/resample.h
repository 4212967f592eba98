#pragma once

#include "pyflame_vision/core/image_tensor.h"
#include "pyflame_vision/transforms/transform.h"

namespace pyflame_vision::transforms {

/// Adds the nodes that bring an image to `size`, by torchvision's rules for its kind and dtype.
void resample(Image& image, Size size, InterpolationMode mode, bool antialias, const Call& call);

}  // namespace pyflame_vision::transforms
