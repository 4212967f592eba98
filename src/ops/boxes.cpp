#include "pyflame_vision/ops/boxes.h"

#include <cmath>

#include "ops/box_table.h"
#include "transforms/annotations/coordinate_rows.h"

namespace pyflame_vision::ops {

Tensor checked_boxes(std::string_view op, const Tensor& boxes, int columns, int rank) {
  if (boxes.dtype() == DType::boolean) fail<TypeError>(op, "boxes cannot be bool");
  if (boxes.shape() == Dims{0}) return Tensor::empty({0, columns}, boxes.dtype());
  if (boxes.ndim() < rank || boxes.shape()[-1] != columns)
    fail(op, "boxes must be ", rank == 1 ? "[..., " : "[..., N, ", columns, "], got ",
         boxes.shape());
  return boxes;
}

Tensor box_convert(const Tensor& boxes, BoxFormat from, BoxFormat to) {
  const Tensor checked = checked_boxes("box_convert", boxes, columns_of(from));
  if (is_rotated(from) != is_rotated(to))
    fail("box_convert", name_of(from), " cannot become ", name_of(to),
         ", because only one of them is rotated");
  if (from == to) return checked.clone();
  if (!is_rotated(from) && checked.dtype() == DType::float32) {
    // The usual case, and the large one: it need not go through doubles.
    const Tensor dense = dense_as(checked, DType::float32);
    Tensor out = Tensor::empty(dense.shape(), dense.dtype());
    auto* next = out.data<Box<float>>();
    for (Box<float> box : boxes_in<float>(dense)) {
      transforms::convert_axis(box.x1, box.x2, from, to);
      transforms::convert_axis(box.y1, box.y2, from, to);
      *next++ = box;
    }
    return out;
  }
  transforms::Boxes converted(checked, from, Size{1, 1}, transforms::Clamping::none);
  if (!is_floating(checked.dtype()) && std::max(from, to) >= BoxFormat::cxcywh)
    converted.coordinates.cast(DType::float32);
  converted.convert(to);
  return converted.coordinates.tensor();
}

Tensor box_area(const Tensor& boxes, BoxFormat format) {
  if (is_rotated(format)) fail("box_area", "it takes no rotated format, got ", name_of(format));
  const Tensor checked = checked_boxes("box_area", boxes);
  const DType dtype = checked.dtype();
  const Tensor areas = in_precision(!is_floating(dtype) || needs_doubles(dtype), [&]<class T>() {
    const Tensor dense = dense_as(checked, kDTypeOf<T>);
    Tensor out = Tensor::empty(checked.shape().slice(0, checked.ndim() - 1), kDTypeOf<T>);
    T* area = out.data<T>();
    for (const Box<T>& box : boxes_in<T>(dense))
      *area++ = format == BoxFormat::xyxy ? box.area() : box.x2 * box.y2;
    return out;
  });
  return is_floating(dtype) ? areas : dense_as(areas, std::max(dtype, DType::int32));
}

Tensor clip_boxes_to_image(const Tensor& boxes, double height, double width) {
  const Tensor checked = checked_boxes("clip_boxes_to_image", boxes);
  if (!(height >= 0 && width >= 0))
    fail("clip_boxes_to_image", "the size is (", height, ", ", width, "); it cannot be negative");
  const Tensor clipped = in_precision(needs_doubles(checked.dtype()), [&]<class T>() {
    const Tensor dense = dense_as(checked, kDTypeOf<T>);
    Tensor out = Tensor::empty(checked.shape(), kDTypeOf<T>);
    const auto within = [](T value, double side) {  // NaN stays NaN.
      return std::min(std::max(value, T{0}), static_cast<T>(side));
    };
    auto* to = out.data<Box<T>>();
    for (const Box<T>& box : boxes_in<T>(dense))
      *to++ = {within(box.x1, width), within(box.y1, height), within(box.x2, width),
               within(box.y2, height)};
    return out;
  });
  const bool fits =
      is_floating(checked.dtype()) || (height == std::floor(height) && width == std::floor(width));
  return dense_as(clipped, fits ? checked.dtype() : DType::float32);
}

Tensor remove_small_boxes(const Tensor& boxes, double min_size) {
  const Tensor checked = checked_boxes("remove_small_boxes", boxes);
  if (checked.ndim() != 2)
    fail("remove_small_boxes", "boxes must be [N, 4], got ", checked.shape());
  return in_precision(needs_doubles(checked.dtype()), [&]<class T>() {
    const Tensor dense = dense_as(checked, kDTypeOf<T>);
    const Tensor kept = Tensor::empty({checked.shape()[0]}, DType::int64);
    const auto least = static_cast<T>(min_size);
    int64_t count = 0, index = 0;
    for (const Box<T>& box : boxes_in<T>(dense)) {
      kept.data<int64_t>()[count] = index++;
      count +=
          static_cast<int>(box.x2 - box.x1 >= least) & static_cast<int>(box.y2 - box.y1 >= least);
    }
    return kept.narrow(0, 0, count);
  });
}

}  // namespace pyflame_vision::ops
