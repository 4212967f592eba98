#include "pyflame_vision/utils/grid.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "pyflame_vision/core/image_tensor.h"
#include "pyflame_vision/core/limits.h"
#include "pyflame_vision/core/threads.h"
#include "pyflame_vision/runtime/evaluate.h"

namespace pyflame_vision::utils {
namespace {

using graph::Arithmetic;
using ValueRange = std::array<double, 2>;

constexpr const char* kGrid = "make_grid";

void check_grid(const std::vector<Tensor>& images, const GridOptions& options) {
  if (images.empty()) fail(kGrid, "there are no images");
  const Tensor& first = images.front();
  if (first.ndim() != 3) fail(kGrid, "an image is [C, H, W], got shape ", first.shape());
  ImageTensor::validate(first.shape(), kGrid);
  for (const Tensor& image : images)
    if (image.shape() != first.shape() || image.dtype() != first.dtype())
      fail(kGrid, "image ", &image - &first, " is ", image.shape(), ' ', image.dtype(),
           ", but the first is ", first.shape(), ' ', first.dtype());
  if (options.images_per_row < 1)
    fail(kGrid, "nrow must be positive, got ", options.images_per_row);
  if (options.padding < 0) fail(kGrid, "padding must not be negative, got ", options.padding);
  if (!is_floating(first.dtype())) {
    if (options.normalize) fail<TypeError>(kGrid, "normalize needs floats, got ", first.dtype());
    const double largest = white_level(first.dtype());
    if (first.dtype() != DType::boolean &&
        !(options.pad_value >= -largest - 1 && options.pad_value < largest + 1))
      fail(kGrid, "pad_value ", options.pad_value, " does not fit in ", first.dtype());
  }
  if (const auto& range = options.value_range; range && !((*range)[0] <= (*range)[1]))
    fail(kGrid, "value_range is (", (*range)[0], ", ", (*range)[1], "); it needs min <= max");
}

// NaNs do not count. Independent lanes let the compiler use vectors.
template <class T>
void widen_range(ValueRange& range, std::span<const T> values) {
  constexpr size_t kLanes = 32;
  std::array<T, kLanes> least{};
  std::array<T, kLanes> greatest{};
  least.fill(INFINITY);
  greatest.fill(-INFINITY);
  for (size_t start = 0; start < values.size(); start += kLanes) {
    const size_t count = std::min(kLanes, values.size() - start);
    for (size_t lane = 0; lane < count; ++lane) {
      const T value = values[start + lane];
      least[lane] = value < least[lane] ? value : least[lane];
      greatest[lane] = value > greatest[lane] ? value : greatest[lane];
    }
  }
  range[0] = std::min<double>(range[0], *std::min_element(least.begin(), least.end()));
  range[1] = std::max<double>(range[1], *std::max_element(greatest.begin(), greatest.end()));
}

ValueRange range_of(std::span<const Tensor> images) {
  ValueRange range{INFINITY, -INFINITY};
  for (const Tensor& image : images) {
    Image values(image);
    if (image.dtype() != DType::float64) values.graph.cast(DType::float32);
    const Tensor dense = evaluate(values);
    const auto count = static_cast<size_t>(dense.numel());
    if (dense.dtype() == DType::float32)
      widen_range<float>(range, {dense.data<float>(), count});
    else
      widen_range<double>(range, {dense.data<double>(), count});
  }
  return range;
}

void clamp_to(Image& image, ValueRange range) {
  image.graph.append_point(graph::Curve{graph::Curve::Function::clamp, range[0], range[1]});
}

void stretch(Image& image, ValueRange range) {
  constexpr double kNarrowest = 1e-5;
  image.graph.append_point(Arithmetic{Arithmetic::Operator::subtract, {range[0]}});
  image.graph.append_point(
      Arithmetic{Arithmetic::Operator::divide, {std::max(range[1] - range[0], kNarrowest)}});
}

void fill_with(const Tensor& out, double value) {
  alignas(double) std::byte element[sizeof(double)];
  store_value(value, out.dtype(), element);
  evaluate_into(Image(Tensor(element, out.dtype(), out.shape(), {0, 0, 0}, nullptr)), out);
}

}  // namespace

Tensor with_colour_channels(const Tensor& image) {
  if (image.ndim() != 3 || image.shape()[0] != 1) return image;
  return {image.bytes(),
          image.dtype(),
          Dims{3} + image.shape().slice(1, 3),
          Dims{0} + image.strides().slice(1, 3),
          image.owner(),
          /*read_only=*/true};
}

Tensor make_grid(const std::vector<Tensor>& images, const GridOptions& options) {
  check_grid(images, options);
  const int64_t count = std::ssize(images);
  const Dims cell = with_colour_channels(images.front()).shape();
  const int64_t padding = count == 1 ? 0 : options.padding;
  const int64_t columns = std::min<int64_t>(options.images_per_row, count);
  const int64_t rows = (count + columns - 1) / columns;
  const auto start_of = [&](int64_t index, int axis) {
    return padding + index * (cell[axis] + padding);
  };
  check_image_size(kGrid, start_of(rows, 1), start_of(columns, 2));
  Tensor grid =
      Tensor::empty({cell[0], start_of(rows, 1), start_of(columns, 2)}, images.front().dtype());
  if (padding > 0 || rows * columns > count) fill_with(grid, options.pad_value);

  std::optional<ValueRange> shared = options.value_range;
  if (options.normalize && !shared && !options.scale_each) shared = range_of(images);
  parallel_for(count, [&](int64_t i) {
    Image image(with_colour_channels(images[i]));
    if (options.normalize) {
      if (options.value_range) clamp_to(image, *options.value_range);
      stretch(image, shared ? *shared : range_of({&images[i], 1}));
    }
    evaluate_into(image, grid.narrow(1, start_of(i / columns, 1), cell[1])
                             .narrow(2, start_of(i % columns, 2), cell[2]));
  });
  return grid;
}

Tensor to_levels(const Tensor& image) {
  Image levels(image);
  if (image.dtype() == DType::boolean) levels.graph.cast(DType::float32);
  if (is_floating(levels.dtype())) {
    levels.graph.append_point(Arithmetic{Arithmetic::Operator::multiply, {255}});
    levels.graph.append_point(Arithmetic{Arithmetic::Operator::add, {0.5}});
    clamp_to(levels, {0, 255});
    levels.graph.cast(DType::uint8);
  } else if (image.dtype() != DType::uint8) {
    fail<TypeError>("save_image", "it takes floats, uint8 or bool, got ", image.dtype());
  }
  levels.kind = Kind::array;
  return evaluate(levels);
}

}  // namespace pyflame_vision::utils
