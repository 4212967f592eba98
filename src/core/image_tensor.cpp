#include "pyflame_vision/core/image_tensor.h"

#include "pyflame_vision/core/limits.h"

namespace pyflame_vision {

std::string_view name_of(InterpolationMode mode) {
  constexpr std::string_view kNames[] = {"nearest", "nearest-exact", "bilinear", "bicubic",
                                         "box",     "hamming",       "lanczos"};
  return kNames[static_cast<int>(mode)];
}

void ImageTensor::validate(const Dims& shape, std::string_view op) {
  if (shape.size() < 2)
    fail(op, "shape ", shape, " is not an image; it needs a height and a width");
  check_image_size(op, shape[-2], shape[-1]);
  if (shape.size() == 2) return;
  if (shape[-3] < 1) fail(op, "an image needs at least one channel, got ", shape[-3]);
  limits().max_image_channels.check(op, "the image's channel count", shape[-3]);
}

}  // namespace pyflame_vision
