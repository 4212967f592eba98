#pragma once

#include "pyflame_vision/io/pixels.h"

namespace pyflame_vision::io {

/// Decodes the first image of a TIFF, for `open_pixels` with the same options.
StoredPixels read_tiff(const EncodedBytes& encoded, const ReadOptions& options);

}  // namespace pyflame_vision::io
