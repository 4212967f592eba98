#pragma once

#include "io/tiff/layout.h"

namespace pyflame_vision::io {

/// Every band as it is stored, as [H, W, C] of any strides. It is read-only if it is a view of the
/// file's bytes.
Tensor read_samples(TiffFile& file, const TiffLayout& layout, bool allow_truncated);

/// [H, W, 3] of uint8, by libtiff's own conversion. That is for subsampled and logarithmic colour.
Tensor read_as_rgb(TiffFile& file, const TiffLayout& layout, bool allow_truncated);

}  // namespace pyflame_vision::io
