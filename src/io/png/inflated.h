#pragma once

#include <optional>

#include "io/channels.h"
#include "io/codec.h"

namespace pyflame_vision::io {

/// A larger image is read row by row.
inline constexpr int64_t kMostInflatedBytes = int64_t{48} << 20;

/// The rows of a PNG of 8-bit samples without interlacing, which libdeflate inflates at once: twice
/// as fast as libpng. Null where the stream has any flaw, which is for libpng to judge. The chunks'
/// checksums are not looked at. With a palette, the `stored` pixels are its indices.
std::unique_ptr<graph::RowDecoder> inflated_png_rows(ByteSpan file, const graph::ImageSpec& stored,
                                                     const std::optional<Palette>& palette,
                                                     int channels, Rect region);

}  // namespace pyflame_vision::io
