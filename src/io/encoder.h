#pragma once

// What the encoders share.

#include <string_view>

#include "pyflame_vision/core/error.h"
#include "pyflame_vision/io/encode.h"

namespace pyflame_vision::io {

/// Checks that `image` is [C, H, W] with 1 to 4 channels, and gives it as contiguous [H, W, C].
Tensor interleaved_for(std::string_view op, const Tensor& image, bool takes_uint16 = false);

void check_quality(std::string_view op, int quality);

}  // namespace pyflame_vision::io
