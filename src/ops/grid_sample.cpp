#include "pyflame_vision/ops/grid_sample.h"

#include <algorithm>
#include <cmath>

#include "backends/backend.h"
#include "ops/grid_values.h"
#include "ops/numbers.h"
#include "pyflame_vision/backends/copies.h"
#include "pyflame_vision/core/limits.h"
#include "pyflame_vision/cuda/cuda.h"

namespace pyflame_vision::ops {
namespace {

void check_grid_sides(const char* op, int64_t height, int64_t width) {
  if (height < 0 || width < 0) fail(op, "a grid cannot be ", height, 'x', width);
  limits().max_grid_sample_size.check(op, "a side of the grid", std::max(height, width));
}

void check_grid_dtype(const Tensor& grid) {
  if (!is_floating(grid.dtype()))
    fail<TypeError>("grid_sample", "the grid must hold floats, got ", grid.dtype());
}

[[noreturn]] void refuse_grid_value(const Tensor& grid, double largest) {
  const auto value_at = [&](int64_t i) {
    return load_value(grid.bytes() + i * size_of(grid.dtype()), grid.dtype());
  };
  int64_t from = 0;
  while (from + 1 < grid.numel() && std::abs(value_at(from)) <= largest) ++from;
  const int64_t height = grid.shape()[1], width = grid.shape()[2];
  fail("grid_sample", "the grid holds ", value_at(from), " at ",
       Dims{from / 2 / width / height, from / 2 / width % height, from / 2 % width, from % 2},
       "; its values must be finite and within limits.max_grid_coordinate = ",
       limits().max_grid_coordinate.get());
}

/// The centres of a side's pixels.
std::vector<double> grid_line(int64_t side, bool align_corners) {
  std::vector<double> centres(side);
  const auto span = static_cast<double>(align_corners ? std::max<int64_t>(side - 1, 1) : side);
  for (int64_t i = 0; i < side; ++i) centres[i] = static_cast<double>(2 * i + 1 - side) / span;
  return centres;
}

}  // namespace

Tensor checked_grid(const Tensor& grid) {
  check_grid_dtype(grid);
  Tensor points = dense_as(grid, DType::float32);
  const auto largest = static_cast<float>(limits().max_grid_coordinate.get());
  if (!std::all_of(points.data<float>(), points.data<float>() + points.numel(),
                   [&](float value) { return std::abs(value) <= largest; }))
    refuse_grid_value(points, largest);
  return points;
}

Dims GridSample::get_output_shape(const Dims& input, const Dims& grid) const {
  check_features("grid_sample", input);
  if (grid.size() != 4 || grid[0] != input[0] || grid[3] != 2)
    fail("grid_sample", "for an input of ", input, " the grid must be [", input[0],
         ", H, W, 2], got ", grid);
  check_grid_sides("grid_sample", grid[1], grid[2]);
  return {input[0], input[1], grid[1], grid[2]};
}

Tensor GridSample::operator()(const Tensor& input, const Tensor& grid) const {
  const Dims shape = get_output_shape(input.shape(), grid.shape());
  check_features("grid_sample", input.shape(), input.dtype());
  check_same_device("grid_sample", input, grid);
  check_grid_dtype(grid);
  return in_precision(input.dtype() == DType::float64, [&]<class T>() {
    const Tensor out = empty_on(input.device(), shape, kDTypeOf<T>);
    const auto largest = static_cast<T>(limits().max_grid_coordinate.get());
    const auto sample = backends::backend_for(out.device()).ops().sample_grid;
    if (out.numel() != 0 && !sample(rule(), planes_as(input, kDTypeOf<T>), grid, largest, out))
      refuse_grid_value(dense_as(grid, kDTypeOf<T>), largest);
    return planes_as(out, input.dtype());
  });
}

Tensor affine_grid(const Tensor& theta, const Dims& size, bool align_corners) {
  if (size.size() != 4) fail("affine_grid", "size must be (N, C, H, W), got ", size);
  if (theta.shape() != Dims{size[0], 2, 3})
    fail("affine_grid", "for a size of ", size, " theta must be [", size[0], ", 2, 3], got ",
         theta.shape());
  if (!is_floating(theta.dtype()))
    fail<TypeError>("affine_grid", "theta must hold floats, got ", theta.dtype());
  const int64_t height = size[2], width = size[3];
  check_grid_sides("affine_grid", height, width);
  const Tensor matrices = dense_as(theta, DType::float64);
  const std::vector<double> xs = grid_line(width, align_corners),
                            ys = grid_line(height, align_corners);
  return in_precision(theta.dtype() == DType::float64, [&]<class T>() {
    const Tensor grid = Tensor::empty({size[0], height, width, 2}, kDTypeOf<T>);
    for_ranges(size[0] * height, static_cast<double>(width), [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        const double* m = matrices.data<double>() + 6 * (row / height);
        const double x0 = m[1] * ys[row % height] + m[2], y0 = m[4] * ys[row % height] + m[5];
        T* __restrict out = grid.data<T>() + 2 * row * width;
        for (int64_t x = 0; x < width; ++x) {
          out[2 * x] = static_cast<T>(m[0] * xs[x] + x0);
          out[2 * x + 1] = static_cast<T>(m[3] * xs[x] + y0);
        }
      }
    });
    return moved_to(theta.device(), dense_as(grid, theta.dtype()));
  });
}

}  // namespace pyflame_vision::ops
