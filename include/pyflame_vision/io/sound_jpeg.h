#pragma once

#include <optional>

#include "pyflame_vision/io/decode.h"

namespace pyflame_vision::io {

/// A gray or colour JPEG that can no longer fail, with the pixels that any build of libjpeg-turbo
/// gives for it. Nothing for any other file: the caller's own decoder is to judge that.
///
/// A file of one scan is only opened, since its markers tell enough: flaws among its codes give
/// odd pixels, never an error. A file of several scans is decoded here.
std::optional<Image> open_sound_jpeg(const EncodedBytes& encoded, ImageReadMode mode);

}  // namespace pyflame_vision::io
