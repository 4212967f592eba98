#pragma once

#include <optional>

#include "io/channels.h"
#include "io/codec.h"

namespace pyflame_vision::io {

/// The rows of a PNG of 8-bit samples without interlacing, which libdeflate inflates at once: twice
/// as fast as libpng. Null where the image is too large to hold, or its data has any flaw, which is
/// for libpng to judge. With a palette, the `stored` pixels are its indices.
std::unique_ptr<graph::RowDecoder> inflated_png_rows(ByteSpan file, const graph::ImageSpec& stored,
                                                     const std::optional<Palette>& palette,
                                                     int channels, Rect region);

}  // namespace pyflame_vision::io
