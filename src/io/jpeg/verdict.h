#pragma once

// Which flaws of a JPEG are errors.

#include "io/jpeg/outline.h"
#include "io/jpeg/session.h"

namespace pyflame_vision::io {

JpegTolerance tolerance_for(const JpegOutline& outline, bool allow_truncated);

/// Whether the one scan of a started file has just the markers that its header calls for.
bool has_regular_markers(const jpeg_decompress_struct& info, const JpegOutline& outline);

/// Whether a progressive file omits detail that libjpeg then estimates.
bool is_smoothed(const jpeg_decompress_struct& info, const JpegOutline& outline);

/// Refuses a file that lacks pixels anywhere, as far as its markers or its end give cause to look.
/// `started` has been through `jpeg_start_decompress`, and is to give the rows above `bottom`.
void check_whole_jpeg(const EncodedBytes& encoded, const JpegOutline& outline,
                      jpeg_decompress_struct& started, int bottom);

}  // namespace pyflame_vision::io
