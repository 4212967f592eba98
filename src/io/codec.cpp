#include "io/codec.h"

#include "pyflame_vision/core/limits.h"

namespace pyflame_vision::io {

void check_header_size(const EncodedBytes& encoded, int64_t height, int64_t width) {
  try {
    check_image_size("header", height, width);
  } catch (const ValidationError& error) {
    fail_decoding(encoded, error.what());
  }
}

void check_length(const EncodedBytes& encoded, Size size, int64_t fewest_bytes) {
  if (encoded.bytes.numel() < fewest_bytes)
    fail_decoding(encoded, "it is truncated: its ", encoded.bytes.numel(),
                  " bytes cannot hold an image of ", size);
}

int channels_in(ImageReadMode mode, int stored) {
  return mode == ImageReadMode::unchanged ? stored : static_cast<int>(mode);
}

const char* pillow_mode_for(int channels) {
  constexpr const char* kModes[] = {"L", "LA", "RGB", "RGBA"};
  return kModes[channels - 1];
}

}  // namespace pyflame_vision::io
