#pragma once

#include "pyflame_vision/core/tensor.h"

namespace pyflame_vision::io {

/// Contiguous uint8 [H, W, 1 or 3] as a baseline JPEG with 4:2:0 chroma.
Tensor encode_jpeg(const Tensor& pixels, int quality);

}  // namespace pyflame_vision::io
