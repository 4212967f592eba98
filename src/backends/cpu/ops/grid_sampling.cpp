#include <algorithm>
#include <atomic>

#include "backends/cpu/ops/ops.h"
#include "backends/reference/grid.h"
#include "backends/shared/numbers.h"
#include "pyflame_vision/core/error.h"

namespace pyflame_vision::backends::cpu {
namespace {

/// The kernels index a channel with non-negative 32-bit offsets.
Tensor within_int_offsets(const Tensor& planes) {
  const Dims &shape = planes.shape(), &strides = planes.strides();
  if (shape[2] * shape[3] > INT32_MAX)
    fail("grid_sample", "an image of ", shape[2], 'x', shape[3], " has over 2^31 pixels");
  const bool fits = strides[2] >= 0 && strides[3] >= 0 &&
                    shape[2] * strides[2] + shape[3] * strides[3] <= INT32_MAX;
  return fits ? planes : planes.clone();
}

template <class T>
bool sample_all(const graph::GridRule& rule, const Tensor& image, const Tensor& grid, T largest,
                const Tensor& out) {
  constexpr int64_t kRun = 2048;
  std::atomic<bool> within = true;
  const Dims &shape = image.shape(), &strides = image.strides();
  const int64_t positions = grid.shape()[1] * grid.shape()[2];
  const int64_t runs = (positions + kRun - 1) / kRun;
  const auto cost = static_cast<double>(2 * std::min(kRun, positions) * shape[1]);
  for_ranges(shape[0] * runs, cost, [&](int64_t begin, int64_t end) {
    for (int64_t task = begin; task < end && within; ++task) {
      const int64_t n = task / runs, first = task % runs * kRun;
      const GridRun<T> run{.rule = rule,
                           .image = image.data<T>() + n * strides[0],
                           .channels = shape[1],
                           .size = {static_cast<int>(shape[2]), static_cast<int>(shape[3])},
                           .channel_stride = strides[1],
                           .row_stride = static_cast<int>(strides[2]),
                           .column_stride = static_cast<int>(strides[3]),
                           .grid = grid.data<T>() + 2 * (n * positions + first),
                           .count = static_cast<int>(std::min(kRun, positions - first)),
                           .out = out.data<T>() + n * shape[1] * positions + first,
                           .out_channel_stride = positions};
      using cpu::sample_grid, precise::sample_grid;
      if (!sample_grid(run, largest)) within = false;
    }
  });
  return within;
}

}  // namespace

bool sample_planes(const graph::GridRule& rule, const Tensor& image, const Tensor& grid,
                   double largest, const Tensor& out) {
  const Tensor planes = within_int_offsets(image), points = dense_as(grid, out.dtype());
  return out.dtype() == DType::float64
             ? sample_all(rule, planes, points, largest, out)
             : sample_all(rule, planes, points, static_cast<float>(largest), out);
}

}  // namespace pyflame_vision::backends::cpu
