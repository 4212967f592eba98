#include <cmath>

#include "ops/box_table.h"
#include "ops/quadrilateral.h"
#include "pyflame_vision/ops/boxes.h"

namespace pyflame_vision::ops {
namespace {

using backends::cpu::Overlap;

Tensor broadcast_to(const Tensor& boxes, const Dims& batch) {
  const int missing = batch.size() + 2 - boxes.ndim();
  Dims strides;
  for (int axis = -missing; axis < boxes.ndim(); ++axis)
    strides.push_back(axis < 0 || boxes.shape()[axis] == 1 ? 0 : boxes.strides()[axis]);
  return {boxes.bytes(), boxes.dtype(), batch + boxes.shape().slice(boxes.ndim() - 2, boxes.ndim()),
          strides, boxes.owner()};
}

/// Calls `compare(first, second, out)` on each pair of [N, K] and [M, K] within the leading axes.
template <class Compare>
Tensor for_each_pair(const char* op, const Tensor& first, const Tensor& second, DType dtype,
                     Compare compare) {
  Dims batch;
  for (int axis = -std::max(first.ndim(), second.ndim()); axis < -2; ++axis) {
    const int64_t a = -axis > first.ndim() ? 1 : first.shape()[axis];
    const int64_t b = -axis > second.ndim() ? 1 : second.shape()[axis];
    if (a != b && a != 1 && b != 1)
      fail(op, "the leading axes of ", first.shape(), " and ", second.shape(), " do not broadcast");
    batch.push_back(a == 1 ? b : a);
  }
  Tensor out = Tensor::empty(batch + Dims{first.shape()[-2], second.shape()[-2]}, dtype);
  if (out.numel() == 0) return out;
  const Tensor all_first = broadcast_to(first, batch), all_second = broadcast_to(second, batch);
  const int axes = batch.size();
  for (int64_t i = 0; i < batch.product(); ++i)
    compare(all_first.select_flat(axes, i), all_second.select_flat(axes, i),
            out.select_flat(axes, i));
  return out;
}

template <class T>
T aspect_of(const Box<T>& box) {
  const T width = box.x2 - box.x1;
  return width == 0 ? 0 : std::atan(width / (box.y2 - box.y1));
}

template <class T>
void compare_upright(Overlap kind, T eps, std::span<const Box<T>> first,
                     std::span<const Box<T>> second, T* out) {
  const bool has_aspect = kind == Overlap::complete;
  const int64_t count = std::ssize(second);
  BoxTable<T> others;
  others.resize(count);
  std::vector<T> aspects(has_aspect ? count + backends::cpu::kMostLanes : 0);
  for (int64_t i = 0; i < count; ++i) {
    others.set(i, second[i]);
    if (has_aspect) aspects[i] = aspect_of(second[i]);
  }
  const auto overlaps = backends::cpu::box_kernels<T>().overlaps;
  for_ranges(std::ssize(first), 0.5 * static_cast<double>(count), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i)
      overlaps({kind, eps, first[i], has_aspect ? aspect_of(first[i]) : 0, aspects.data()},
               others.columns(), count, out + i * count);
  });
}

DType ratio_dtype(const Tensor& first, const Tensor& second) {
  return std::max({first.dtype(), second.dtype(), DType::float32});
}

Tensor upright_overlaps(const char* op, Overlap kind, const Tensor& first, const Tensor& second,
                        double eps = 0, BoxFormat format = BoxFormat::xyxy) {
  const bool doubles = needs_doubles(first.dtype()) || needs_doubles(second.dtype());
  const Tensor ratios = in_precision(doubles, [&]<class T>() {
    const auto corners = [&](const Tensor& boxes) {
      const Tensor dense = dense_as(checked_boxes(op, boxes, 4, 2), kDTypeOf<T>);
      return format == BoxFormat::xyxy ? dense : box_convert(dense, format, BoxFormat::xyxy);
    };
    return for_each_pair(op, corners(first), corners(second), kDTypeOf<T>,
                         [&](const Tensor& a, const Tensor& b, const Tensor& out) {
                           compare_upright<T>(kind, eps, boxes_in<T>(a), boxes_in<T>(b),
                                              out.data<T>());
                         });
  });
  return dense_as(ratios, ratio_dtype(first, second));
}

std::vector<Quadrilateral> shapes_in(const Tensor& corners) {
  std::vector<Quadrilateral> shapes;
  for (int64_t i = 0; i < corners.shape()[0]; ++i)
    shapes.emplace_back(std::span<const double, 8>(corners.data<double>() + 8 * i, 8));
  return shapes;
}

Tensor rotated_iou(const Tensor& first, const Tensor& second, BoxFormat format) {
  const auto corners = [&](const Tensor& boxes) {
    const Tensor checked = checked_boxes("box_iou", boxes, columns_of(format), 2);
    return box_convert(dense_as(checked, DType::float64), format, BoxFormat::xyxyxyxy);
  };
  return in_precision(ratio_dtype(first, second) == DType::float64, [&]<class T>() {
    const auto compare = [](const Tensor& a, const Tensor& b, const Tensor& out) {
      const std::vector<Quadrilateral> rows = shapes_in(a), columns = shapes_in(b);
      const double cost = 20.0 * static_cast<double>(columns.size());
      for_ranges(std::ssize(rows), cost, [&](int64_t begin, int64_t end) {
        T* to = out.data<T>() + begin * columns.size();
        for (int64_t i = begin; i < end; ++i)
          for (const Quadrilateral& column : columns) *to++ = static_cast<T>(rows[i].iou(column));
      });
    };
    return for_each_pair("box_iou", corners(first), corners(second), kDTypeOf<T>, compare);
  });
}

}  // namespace

Tensor box_iou(const Tensor& first, const Tensor& second, BoxFormat format) {
  return is_rotated(format) ? rotated_iou(first, second, format)
                            : upright_overlaps("box_iou", Overlap::plain, first, second, 0, format);
}

Tensor generalized_box_iou(const Tensor& first, const Tensor& second) {
  return upright_overlaps("generalized_box_iou", Overlap::generalized, first, second);
}

Tensor distance_box_iou(const Tensor& first, const Tensor& second, double eps) {
  return upright_overlaps("distance_box_iou", Overlap::distance, first, second, eps);
}

Tensor complete_box_iou(const Tensor& first, const Tensor& second, double eps) {
  return upright_overlaps("complete_box_iou", Overlap::complete, first, second, eps);
}

}  // namespace pyflame_vision::ops
