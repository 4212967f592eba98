#pragma once

#include "io/codec.h"

namespace pyflame_vision::io {

/// The orientation in a PNG's eXIf chunk, or in the EXIF or XMP of its text chunks. They may follow
/// the pixels, where libpng would see them only after decoding those.
int png_orientation(ByteSpan file);

}  // namespace pyflame_vision::io
