#pragma once

#include <string>

#include "pyflame_vision/io/encode.h"

namespace pyflame_vision::io {

/// Writes a 1-D uint8 tensor. The path gets the whole new file or keeps what it had. A link is
/// followed, a replaced file keeps its permissions, and a pipe or a device is written through.
void write_file(const std::string& path, const Tensor& bytes);

/// `encode_image`, then `write_file`.
void write_image(const Tensor& image, const std::string& path, ImageFormat format,
                 int quality = kDefaultQuality);

}  // namespace pyflame_vision::io
