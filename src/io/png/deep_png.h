#pragma once

#include <optional>

#include "pyflame_vision/io/pixels.h"

namespace pyflame_vision::io {

/// The samples of a 16-bit PNG whose top 8 bits are not the picture that `options` ask for: its
/// levels are within 0 to 255, or a range is stated. Nothing for any other PNG.
std::optional<StoredPixels> read_deep_png(const EncodedBytes& encoded, const ReadOptions& options);

}  // namespace pyflame_vision::io
