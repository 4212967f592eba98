#pragma once

// For work on the host that needs no graph.

#include <functional>

#include "pyflame_vision/core/tensor.h"

namespace pyflame_vision::backends {

template <class T>
inline constexpr DType kDTypeOf = std::is_same_v<T, float>    ? DType::float32
                                  : std::is_same_v<T, double> ? DType::float64
                                                              : DType::int64;

/// On the CPU, contiguous and of this dtype: the tensor itself where it already is.
Tensor dense_as(const Tensor& tensor, DType dtype);

/// Calls `body(begin, end)` on parts of [0, count), on the pool if that is worth waking it for.
/// `cost` is roughly the nanoseconds for one item.
void for_ranges(int64_t count, double cost, const std::function<void(int64_t, int64_t)>& body);

}  // namespace pyflame_vision::backends
