#pragma once

// Arithmetic on one box or point at a time, in the precision that torch would use.

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "pyflame_vision/transforms/annotations.h"

namespace pyflame_vision::transforms {

/// One box in any format, or one point.
template <class Real>
using Numbers = std::array<Real, 8>;

template <class Real>
Numbers<Real> row_at(const Coordinates& coordinates, int columns, int64_t index) {
  Numbers<Real> row{};
  for (int i = 0; i < columns; ++i)
    row[i] = static_cast<Real>(coordinates.values[index * columns + i]);
  return row;
}

/// Calls `edit(Numbers<Real>&)` on each row, and keeps the first `new_columns` of it.
template <class Edit>
void edit_rows(Coordinates& coordinates, int columns, int new_columns, Edit edit) {
  const DType dtype = coordinates.dtype;
  const int64_t count = std::ssize(coordinates.values) / columns;
  std::vector<double> edited(count * new_columns);
  const bool is_exact = dtype >= DType::float32;  // Then Real is the dtype itself.
  const auto edit_in = [&]<class Real>(Real /*precision*/) {
    for (int64_t index = 0; index < count; ++index) {
      Numbers<Real> row = row_at<Real>(coordinates, columns, index);
      edit(row);
      for (int i = 0; i < new_columns; ++i)
        edited[index * new_columns + i] = is_exact ? row[i] : represent(row[i], dtype);
    }
  };
  if (is_floating(dtype) && dtype != DType::float64)
    edit_in(0.0F);
  else
    edit_in(0.0);
  coordinates.values = std::move(edited);
  if (coordinates.shape[-1] == columns) coordinates.shape[-1] = new_columns;
  coordinates.edited = true;
}

template <class Edit>
void edit_rows(Boxes& boxes, Edit edit) {
  edit_rows(boxes.coordinates, columns_of(boxes.format), columns_of(boxes.format), edit);
}

template <class Edit>
void edit_rows(KeyPoints& points, Edit edit) {
  edit_rows(points.coordinates, 2, 2, edit);
}

/// The format that lists corners: two of an upright box, or four of a rotated one.
constexpr BoxFormat corner_format(BoxFormat format) {
  return is_rotated(format) ? BoxFormat::xyxyxyxy : BoxFormat::xyxy;
}

/// The (cosine, sine) of an angle in degrees.
template <class Real>
std::array<Real, 2> direction_of(Real degrees) {
  const Real radians = degrees * std::numbers::pi_v<Real> / 180;
  return {std::cos(radians), std::sin(radians)};
}

/// The two numbers of an upright box along one axis, between different formats.
template <class Real>
void convert_axis(Real& first, Real& second, BoxFormat from, BoxFormat to) {
  if (from == BoxFormat::xyxy) second -= first;
  if (from == BoxFormat::cxcywh) first -= second / 2;
  if (to == BoxFormat::xyxy) second += first;
  if (to == BoxFormat::cxcywh) first += second / 2;
}

/// Between formats that are both rotated or both upright. For float and double.
template <class Real>
Numbers<Real> converted(Numbers<Real> box, BoxFormat from, BoxFormat to);

/// The rectangle around the parallelogram with these corners, along its longer side.
template <class Real>
Numbers<Real> enclosing_rectangle(const Numbers<Real>& corners);

/// Cuts a rotated box, given by its corners, down to the canvas. It keeps its angle.
template <class Real>
Numbers<Real> clamped_rectangle(Numbers<Real> corners, Size canvas, Clamping mode);

/// A mirror reverses the order of the corners; this restores it.
template <class Real>
void rewind(Numbers<Real>& corners) {
  std::swap_ranges(&corners[0], &corners[2], &corners[2]);
  std::swap_ranges(&corners[4], &corners[6], &corners[6]);
}

/// Moves each corner of a box in `corner_format` with `map(x, y)`, and encloses the result.
template <class Real, class Map>
void map_corners(Numbers<Real>& box, bool rotated, Map map) {
  if (!rotated) box = {box[0], box[1], box[2], box[1], box[2], box[3], box[0], box[3]};
  for (int i = 0; i < 8; i += 2) map(box[i], box[i + 1]);
  if (rotated) {
    box = enclosing_rectangle(box);
    return;
  }
  const auto [left, right] = std::minmax({box[0], box[2], box[4], box[6]});
  const auto [top, bottom] = std::minmax({box[1], box[3], box[5], box[7]});
  box = {left, top, right, bottom};
}

}  // namespace pyflame_vision::transforms
