#pragma once

#include "pyflame_vision/transforms/sampling.h"
#include "pyflame_vision/transforms/transform.h"

namespace pyflame_vision::transforms {

void check_warp_mode(std::string_view op, InterpolationMode mode);

/// The fill as the image takes it: Pillow clips one to an 8-bit picture's range.
Fill fill_for(const Image& image, Fill fill, const Call& call);

/// Completes `warp` by torchvision's rules for the image's kind and dtype, and appends it.
void warp_image(std::string_view op, Image& image, graph::Warp warp, InterpolationMode mode,
                const WarpFill& fill, const Call& call);

}  // namespace pyflame_vision::transforms
