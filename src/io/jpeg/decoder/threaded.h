#pragma once

#include "io/jpeg/decoder/kernels.h"

namespace pyflame_vision::io::jpeg {

/// Decodes the whole of a large sequential file on the pool, at its full size, into rows that are
/// `stride` bytes apart. False if threads would not help, or at a fault: then one is to do it all.
bool decode_on_threads(const Header& header, const PixelRow& first, ptrdiff_t stride);

}  // namespace pyflame_vision::io::jpeg
