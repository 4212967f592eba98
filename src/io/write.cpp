#include "pyflame_vision/io/write.h"

namespace pyflame_vision::io {

void write_image(const Tensor& image, const std::string& path, ImageFormat format, int quality) {
  write_file(path, encode_image(image, format, quality));
}

}  // namespace pyflame_vision::io
