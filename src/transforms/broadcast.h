#pragma once

#include "pyflame_vision/core/error.h"
#include "pyflame_vision/core/tensor.h"

namespace pyflame_vision::transforms {

/// A view of `value` that repeats its axes of size 1, and the missing ones, to fill `shape`.
inline Tensor broadcast(const char* op, const Tensor& value, const char* target,
                        const Dims& shape) {
  Dims strides = shape;
  for (int axis = -1; axis >= -std::max(shape.size(), value.ndim()); --axis) {
    const int64_t side = -axis <= value.ndim() ? value.shape()[axis] : 1;
    if (side != 1 && (-axis > shape.size() || side != shape[axis]))
      fail(op, "a value of shape ", value.shape(), " does not fit the ", target, ' ', shape);
    if (-axis <= shape.size()) strides[axis] = side == 1 ? 0 : value.strides()[axis];
  }
  return value.restrided(shape, strides);
}

}  // namespace pyflame_vision::transforms
