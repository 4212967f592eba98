#include "pyflame_vision/transforms/annotations.h"

#include "pyflame_vision/core/limits.h"
#include "transforms/annotations/coordinate_rows.h"

namespace pyflame_vision::transforms {
namespace {

// `[]` stands for no boxes, so an empty tensor may have any shape.
const Tensor& with_columns(const char* op, const Tensor& rows, int columns, std::string_view each) {
  if (rows.ndim() == 0 || (rows.shape()[-1] != columns && rows.numel() != 0))
    fail(op, each, " takes ", columns, " numbers in the last axis, got shape ", rows.shape());
  return rows;
}

Size checked_canvas(const char* op, Size canvas) {
  if (std::min(canvas.height, canvas.width) < 1 ||
      std::max(canvas.height, canvas.width) > Limits::kLargestSide)
    fail(op, "canvas_size is ", canvas, "; each side must be between 1 and ", Limits::kLargestSide);
  return canvas;
}

template <class Real>
void clamp_point(Real& x, Real& y, int largest_x, int largest_y) {
  x = std::clamp<Real>(x, 0, static_cast<Real>(largest_x));
  y = std::clamp<Real>(y, 0, static_cast<Real>(largest_y));
}

}  // namespace

Coordinates::Coordinates(const Tensor& tensor) : shape(tensor.shape()), dtype(tensor.dtype()) {
  limits().max_tensor_bytes.check("coordinates", "the size in bytes",
                                  Dims{tensor.numel(), sizeof(double)}.product());
  const Tensor packed = tensor.is_contiguous() ? tensor : tensor.clone();
  if (dtype == DType::float32) {
    values.assign(packed.data<float>(), packed.data<float>() + packed.numel());
    return;
  }
  values.resize(packed.numel());
  for (int64_t i = 0; i < std::ssize(values); ++i)
    values[i] = load_value(packed.bytes() + i * size_of(dtype), dtype);
}

Tensor Coordinates::tensor() const {
  Tensor result = Tensor::empty(shape, dtype);
  PYFLAME_VISION_ASSERT(result.numel() == std::ssize(values));
  if (dtype == DType::float32) {
    std::copy(values.begin(), values.end(), result.data<float>());
    return result;
  }
  for (int64_t i = 0; i < std::ssize(values); ++i)
    store_value(values[i], dtype, result.bytes() + i * size_of(dtype));
  return result;
}

void Coordinates::cast(DType to) {
  if (to == dtype) return;
  for (double& value : values) value = represent(value, to);
  dtype = to;
  edited = true;
}

std::string_view name_of(BoxFormat format) {
  constexpr std::string_view kNames[] = {"XYXY", "XYWH", "CXCYWH", "XYWHR", "CXCYWHR", "XYXYXYXY"};
  return kNames[static_cast<int>(format)];
}

std::string_view name_of(Clamping clamping) {
  constexpr std::string_view kNames[] = {"none", "soft", "hard"};
  return kNames[static_cast<int>(clamping)];
}

Boxes::Boxes(const Tensor& rows, BoxFormat as, Size on, Clamping mode)
    : coordinates(with_columns("BoundingBoxes", rows, columns_of(as), name_of(as))),
      format(as),
      canvas(checked_canvas("BoundingBoxes", on)),
      clamping(mode) {}

void Boxes::clamp(Clamping mode) {
  coordinates.edited = true;
  if (mode == Clamping::none) return;
  edit_rows(*this, [&](auto& box) {
    box = converted(box, format, corner_format(format));
    if (is_rotated(format)) {
      box = clamped_rectangle(box, canvas, mode);
    } else {
      clamp_point(box[0], box[1], canvas.width, canvas.height);
      clamp_point(box[2], box[3], canvas.width, canvas.height);
    }
    box = converted(box, corner_format(format), format);
  });
}

std::vector<bool> Boxes::valid(double min_size, double min_area) const {
  Boxes corners = *this;
  corners.convert(corner_format(format));
  const int columns = columns_of(corners.format);
  const auto rounded = [&](double value) {
    return is_floating(coordinates.dtype) ? represent(value, coordinates.dtype) : value;
  };
  std::vector<bool> result(count());
  for (int64_t index = 0; index < count(); ++index) {
    const auto box = row_at<double>(corners.coordinates, columns, index);
    const auto sized =
        converted(box, corners.format, is_rotated(format) ? BoxFormat::xywhr : BoxFormat::xywh);
    const double width = rounded(sized[2]);
    const double height = rounded(sized[3]);
    bool keep = width >= rounded(min_size) && height >= rounded(min_size) &&
                rounded(width * height) >= rounded(min_area);
    for (int i = 0; i < columns; ++i)
      keep = keep && box[i] >= 0 && box[i] <= (i % 2 == 0 ? canvas.width : canvas.height);
    result[index] = keep;
  }
  return result;
}

KeyPoints::KeyPoints(const Tensor& points, Size on)
    : coordinates(with_columns("KeyPoints", points, 2, "a point")),
      canvas(checked_canvas("KeyPoints", on)) {}

void KeyPoints::clamp() {
  edit_rows(*this, [&](auto& point) {
    clamp_point(point[0], point[1], canvas.width - 1, canvas.height - 1);
  });
}

std::vector<bool> KeyPoints::valid() const {
  const std::vector<double>& values = coordinates.values;
  if (coordinates.shape.size() < 2)
    fail("sanitize_keypoints", "it takes [N, ..., 2] points, got shape ", coordinates.shape);
  limits().max_tensor_bytes.check("sanitize_keypoints", "the count", coordinates.shape[0]);
  std::vector<bool> result(coordinates.shape[0], true);
  for (size_t i = 0; i < values.size(); ++i)
    if (!(values[i] >= 0 && values[i] < (i % 2 == 0 ? canvas.width : canvas.height)))
      result[i / (values.size() / result.size())] = false;
  return result;
}

}  // namespace pyflame_vision::transforms
