#pragma once

#include <memory>

#include "io/jpeg/session.h"

namespace pyflame_vision::io {

/// Stands in for libjpeg's entropy decoder, which takes two thirds of its time, in a file of one
/// Huffman scan. It gives the same coefficients, passes quickly over blocks outside `needed`, and
/// jumps over restart intervals that have none inside. At any fault in the data it hands back to
/// libjpeg's, so errors and recovery are libjpeg's too.
///
/// Call it right after `jpeg_start_decompress`, and keep the result while rows are read. `needed`
/// is in the file's own pixels. It gives null, and changes nothing, for other files, or where
/// the build has no jpegint.h.
std::shared_ptr<void> replace_entropy_decoder(jpeg_decompress_struct& info, Rect needed);

}  // namespace pyflame_vision::io
