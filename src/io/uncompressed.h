#pragma once

#include <optional>

#include "pyflame_vision/io/pixels.h"

namespace pyflame_vision::io {

/// The pixels of a true-colour BMP or a binary PGM or PPM of 8 or 16 bits. Those of 8 bits are a
/// view of the file's bytes. Nothing for any other file, and that includes the other variants of
/// those formats.
std::optional<StoredPixels> view_uncompressed(const EncodedBytes& encoded, bool allow_truncated);

}  // namespace pyflame_vision::io
