#pragma once

#include <string>

#include "pyflame_vision/core/tensor.h"

namespace pyflame_vision::io {

/// A regular file's bytes, as a 1-D uint8 tensor.
Tensor read_file(const std::string& path);

}  // namespace pyflame_vision::io
