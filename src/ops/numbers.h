#pragma once

// What the ops share: bringing tensors to the dtype that they compute in, and sharing out work.

#include <functional>
#include <limits>
#include <span>
#include <string_view>
#include <vector>

#include "pyflame_vision/core/error.h"
#include "pyflame_vision/core/tensor.h"

namespace pyflame_vision::ops {

template <class T>
inline constexpr DType kDTypeOf = std::is_same_v<T, float>    ? DType::float32
                                  : std::is_same_v<T, double> ? DType::float64
                                                              : DType::int64;

/// On the CPU, contiguous and of this dtype: the tensor itself where it already is.
Tensor dense_as(const Tensor& tensor, DType dtype);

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

/// Calls `body(begin, end)` on parts of [0, count), on the pool if that is worth waking it for.
/// `cost` is roughly the nanoseconds for one item.
void for_ranges(int64_t count, double cost, const std::function<void(int64_t, int64_t)>& body);

}  // namespace pyflame_vision::ops
