#pragma once

#include "pyflame_vision/core/geometry.h"
#include "pyflame_vision/core/tensor.h"

namespace pyflame_vision::ops {

/// [..., C, H, W] as [..., (H / P) * (W / P), C * P * P], patches in reading order. The last rows
/// and columns are dropped where they do not fill a patch.
Tensor im2patch(const Tensor& images, int patch_size);

/// The way back, to images of `size`. Pixels that no patch covers are zero, so this is also the
/// gradient of `im2patch`.
Tensor patch2im(const Tensor& patches, Size size, int patch_size);

}  // namespace pyflame_vision::ops
