#pragma once

#include <string>

#include "pyflame_vision/io/encode.h"
#include "pyflame_vision/io/file.h"

namespace pyflame_vision::io {

/// `encode_image`, then `write_file`.
void write_image(const Tensor& image, const std::string& path, ImageFormat format,
                 int quality = kDefaultQuality);

}  // namespace pyflame_vision::io
