#pragma once

#include "io/jpeg/decoder/header.h"
#include "io/jpeg/outline.h"

namespace pyflame_vision::io {

/// The header of a file that our own decoder takes, on a machine where it runs. It has been checked
/// against the limits.
std::optional<jpeg::Header> plain_header(const EncodedBytes& encoded);

/// Our decoder reads it, and libjpeg from any fault on. `outline` is the file's, if it is at hand.
std::shared_ptr<const DirectImage> plain_jpeg(EncodedBytes encoded, jpeg::Header header,
                                              DecodeSettings settings,
                                              std::optional<JpegOutline> outline = std::nullopt);

}  // namespace pyflame_vision::io
