#pragma once

#include <cstdint>
#include <span>

#include "pyflame_vision/graph/remap.h"

namespace pyflame_vision::io {

/// The orientation in an EXIF block, with or without its "Exif" prefix. A block that is damaged
/// or has none gives 1: the pixels are still good.
int exif_orientation(std::span<const uint8_t> block);

/// What turns an image of the `stored` size upright.
graph::Remap upright(int orientation, Size stored);

}  // namespace pyflame_vision::io
