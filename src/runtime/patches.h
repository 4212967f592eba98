#pragma once

#include <string_view>

#include "pyflame_vision/runtime/image.h"

namespace pyflame_vision {

/// The part of an image that whole patches cover.
Size covered_by_patches(std::string_view op, Size size, int patch_size);

/// Makes a pending image evaluate to its patches.
void store_as_patches(Image& image, int patch_size, std::string_view op);

}  // namespace pyflame_vision
