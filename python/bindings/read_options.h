#pragma once

#include "casters.h"
#include "pyflame_vision/io/decode.h"

namespace pyflame_vision::python {

/// Called with the bytes, their `native_format`, the mode, `apply_exif_orientation`,
/// `allow_truncated`, `formats` and `value_range`. It gives the image and its format.
using Fallback = nb::typed<nb::callable, std::pair<Image, std::string>(
                                             Tensor, std::string, io::ImageReadMode, bool, bool,
                                             std::optional<std::vector<std::string>>,
                                             std::optional<io::ValueRange>)>;

/// The options may be used without the GIL, for as long as `fallback` lives. If it is called, it
/// sets `format`.
io::ReadOptions read_options(io::ImageReadMode mode, bool apply_exif_orientation,
                             nb::handle fallback, std::string* format = nullptr);

}  // namespace pyflame_vision::python
