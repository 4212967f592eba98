#include "backends/shared/numbers.h"

#include <algorithm>

#include "pyflame_vision/backends/copies.h"
#include "pyflame_vision/core/threads.h"

namespace pyflame_vision::backends {

Tensor dense_as(const Tensor& tensor, DType dtype) {
  if (tensor.device() != kCpu) return dense_as(moved_to(kCpu, tensor), dtype);
  Tensor dense = tensor.is_contiguous() ? tensor : tensor.clone();
  if (dense.dtype() == dtype) return dense;
  Tensor out = Tensor::empty(dense.shape(), dtype);
  const int64_t count = dense.numel();
  if (dense.dtype() == DType::float32 && dtype == DType::float64) {
    std::copy_n(dense.data<float>(), count, out.data<double>());
    return out;
  }
  if (dense.dtype() == DType::float64 && dtype == DType::float32) {
    std::copy_n(dense.data<double>(), count, out.data<float>());
    return out;
  }
  for (int64_t i = 0; i < count; ++i)
    store_value(load_value(dense.bytes() + i * size_of(dense.dtype()), dense.dtype()), dtype,
                out.bytes() + i * size_of(dtype));
  return out;
}

void for_ranges(int64_t count, double cost, const std::function<void(int64_t, int64_t)>& body) {
  constexpr double kCostOfAPart = 50'000;
  if (count == 0) return;
  const int64_t most =
      available_threads() == 1 ? 1 : std::min<int64_t>(4 * available_threads(), count);
  const auto parts = static_cast<int64_t>(
      std::clamp(cost * static_cast<double>(count) / kCostOfAPart, 1.0, static_cast<double>(most)));
  parallel_for(parts,
               [&](int64_t part) { body(count * part / parts, count * (part + 1) / parts); });
}

}  // namespace pyflame_vision::backends
