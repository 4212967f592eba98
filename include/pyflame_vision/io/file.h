#pragma once

// Files are in `core`, since the GPU's kernel cache needs them too. Here they have the names that
// Python has.

#include "pyflame_vision/core/file.h"

namespace pyflame_vision::io {

using pyflame_vision::FileRange;
using pyflame_vision::FileStamp;
using pyflame_vision::read_file;
using pyflame_vision::stamp_of;
using pyflame_vision::write_file;

}  // namespace pyflame_vision::io
