#include "ops/numbers.h"

#include "pyflame_vision/core/limits.h"
#include "pyflame_vision/cuda/cuda.h"
#include "pyflame_vision/runtime/evaluate.h"

namespace pyflame_vision::ops {

Tensor planes_as(const Tensor& planes, DType dtype) {
  if (planes.dtype() == dtype) return planes;
  if (planes.numel() == 0) return empty_on(planes.device(), planes.shape(), dtype);
  Image image(planes);
  image.graph.cast(dtype);
  return evaluate(image);
}

void check_same_device(std::string_view op, const Tensor& first, const Tensor& other) {
  if (first.device() != other.device())
    fail(op, "its inputs are on ", name_of_device(first.device()), " and on ",
         name_of_device(other.device()));
}

void check_features(std::string_view op, const Dims& shape, DType dtype) {
  if (shape.size() != 4) fail(op, "the input must be [N, C, H, W], got ", shape);
  if (!is_floating(dtype)) fail<TypeError>(op, "the input must hold floats, got ", dtype);
  if (shape[0] < 0 || shape[1] < 0) fail(op, "the input's shape is ", shape);
  check_image_size(op, shape[2], shape[3]);
}

}  // namespace pyflame_vision::ops
