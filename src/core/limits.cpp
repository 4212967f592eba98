#include "pyflame_vision/core/limits.h"

namespace pyflame_vision {

void Limit::set(int64_t value) {
  if (value < 1 || value > ceiling_)
    fail("limits", name_, " must be between 1 and ", ceiling_, ", got ", value);
  value_.store(value, std::memory_order_relaxed);
}

Limits& limits() {
  static constinit Limits instance;
  return instance;
}

void check_image_size(std::string_view op, int64_t height, int64_t width) {
  if (height < 1 || width < 1)
    fail(op, "an image of ", height, 'x', width, " is empty; height and width must be positive");
  limits().max_image_height.check(op, "the image's height", height);
  limits().max_image_width.check(op, "the image's width", width);
  limits().max_image_pixels.check(op, "the image's pixel count", height * width);
}

}  // namespace pyflame_vision
