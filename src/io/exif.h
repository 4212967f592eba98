#pragma once

#include <cstdint>
#include <span>

#include "pyflame_vision/graph/remap.h"

namespace pyflame_vision::io {

/// The orientation in an EXIF block, with or without its "Exif" prefix, or else in an XMP packet.
/// Where they are empty or damaged it is 1: the pixels are still good.
int orientation_in(std::span<const uint8_t> exif, std::span<const uint8_t> xmp);

/// What turns an image of the `stored` size upright.
graph::Remap upright(int orientation, Size stored);

}  // namespace pyflame_vision::io
