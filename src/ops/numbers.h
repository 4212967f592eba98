#pragma once

// What the ops share: bringing tensors to the dtype that they compute in.

#include <limits>
#include <span>
#include <string_view>
#include <vector>

#include "backends/shared/numbers.h"
#include "pyflame_vision/core/error.h"
#include "pyflame_vision/core/tensor.h"

namespace pyflame_vision::ops {

using backends::dense_as, backends::for_ranges, backends::kDTypeOf;

/// For images and features, which may be large: any strides, and a vectorised cast.
Tensor planes_as(const Tensor& planes, DType dtype);

/// Whether float32 cannot hold all its values.
constexpr bool needs_doubles(DType dtype) {
  return dtype == DType::float64 || dtype == DType::int32 || dtype == DType::int64;
}

/// Calls `work.operator()<T>()`, with double or float.
template <class Work>
auto in_precision(bool doubles, Work work) {
  return doubles ? work.template operator()<double>() : work.template operator()<float>();
}

template <class T>
Tensor tensor_of(const std::vector<T>& values) {
  Tensor tensor = Tensor::empty({std::ssize(values)}, kDTypeOf<T>);
  std::copy(values.begin(), values.end(), tensor.data<T>());
  return tensor;
}

/// Refuses a tensor that is not where the first one is.
void check_same_device(std::string_view op, const Tensor& first, const Tensor& other);

/// Refuses anything but floating-point [N, C, H, W].
void check_features(std::string_view op, const Dims& shape, DType dtype = DType::float32);

}  // namespace pyflame_vision::ops
