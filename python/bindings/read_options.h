#pragma once

#include "casters.h"
#include "pyflame_vision/io/decode.h"

namespace pyflame_vision::python {

/// Called with the bytes, the name, the mode, `apply_exif_orientation` and `allow_truncated`.
using Fallback = nb::typed<nb::callable, Image(Tensor, Path, io::ImageReadMode, bool, bool)>;

/// The options may be used without the GIL, for as long as `fallback` lives.
io::ReadOptions read_options(io::ImageReadMode mode, bool apply_exif_orientation,
                             nb::handle fallback);

}  // namespace pyflame_vision::python
