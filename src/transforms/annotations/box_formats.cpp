#include "pyflame_vision/core/error.h"
#include "transforms/annotations/coordinate_rows.h"

namespace pyflame_vision::transforms {
namespace {

// Moves (x, y) from the first corner to the centre, or back where `sign` is -1.
template <class Real>
void shift_to_centre(Numbers<Real>& box, Real sign) {
  const auto [cosine, sine] = direction_of(box[4]);
  const Real half_width = sign * std::abs(box[2]) / 2;
  const Real half_height = sign * std::abs(box[3]) / 2;
  box[0] = box[0] + half_width * cosine + half_height * sine;
  box[1] = box[1] - half_width * sine + half_height * cosine;
}

template <class Real>
Real distance(const Numbers<Real>& corners, int from, int to) {
  const Real across = corners[2 * to] - corners[2 * from];
  const Real down = corners[2 * to + 1] - corners[2 * from + 1];
  return std::sqrt(across * across + down * down);
}

// Anticlockwise on the screen, in radians.
template <class Real>
Real bearing(const Numbers<Real>& corners, int from, int to) {
  return std::atan2(corners[2 * from + 1] - corners[2 * to + 1],
                    corners[2 * to] - corners[2 * from]);
}

template <class Real>
Numbers<Real> corners_of_xywhr(const Numbers<Real>& box) {
  const auto [cosine, sine] = direction_of(box[4]);
  const std::array<Real, 2> along{box[2] * cosine, -box[2] * sine};
  const std::array<Real, 2> down{box[3] * sine, box[3] * cosine};
  Numbers<Real> corners{box[0], box[1]};
  for (int axis = 0; axis < 2; ++axis) {
    corners[2 + axis] = box[axis] + along[axis];
    corners[4 + axis] = box[axis] + (along[axis] + down[axis]);
    corners[6 + axis] = box[axis] + down[axis];
  }
  return corners;
}

}  // namespace

template <class Real>
Numbers<Real> converted(Numbers<Real> box, BoxFormat from, BoxFormat to) {
  if (from == to) return box;
  if (!is_rotated(from)) {
    convert_axis(box[0], box[2], from, to);
    convert_axis(box[1], box[3], from, to);
    return box;
  }
  if (from == BoxFormat::cxcywhr) shift_to_centre<Real>(box, -1);
  if (from == BoxFormat::xyxyxyxy)
    box = {box[0], box[1], distance(box, 0, 1), distance(box, 1, 2),
           bearing(box, 0, 1) / std::numbers::pi_v<Real> * 180};
  if (to == BoxFormat::cxcywhr) shift_to_centre<Real>(box, 1);
  return to == BoxFormat::xyxyxyxy ? corners_of_xywhr(box) : box;
}

template <class Real>
Numbers<Real> enclosing_rectangle(const Numbers<Real>& corners) {
  constexpr Real kRightAngle = std::numbers::pi_v<Real> / 2;
  const Real top = distance(corners, 0, 1);
  const Real side = distance(corners, 0, 3);
  const Real opening = bearing(corners, 0, 1) - bearing(corners, 0, 3);
  // The longer side grows by the other's overhang, and the shorter becomes the distance across.
  const Real overhang = opening > kRightAngle ? -std::cos(opening) : std::cos(opening);
  const Real width = top < side ? top * std::sin(opening) : top + side * overhang;
  const Real height = top > side ? side * std::sin(opening) : side + top * overhang;
  const Real angle = side > top ? bearing(corners, 0, 3) + kRightAngle : bearing(corners, 0, 1);
  const Real cosine = std::cos(angle);
  const Real sine = std::sin(angle);

  Numbers<Real> rectangle;
  for (int corner = 0; corner < 4; ++corner) {
    const Real along = (corner == 1 || corner == 2 ? width : -width) / 2;
    const Real down = (corner >= 2 ? height : -height) / 2;
    rectangle[2 * corner] = (corners[0] + corners[4]) / 2 + along * cosine + down * sine;
    rectangle[2 * corner + 1] = (corners[1] + corners[5]) / 2 + down * cosine - along * sine;
  }
  return rectangle;
}

template Numbers<float> converted(Numbers<float>, BoxFormat, BoxFormat);
template Numbers<double> converted(Numbers<double>, BoxFormat, BoxFormat);
template Numbers<float> enclosing_rectangle(const Numbers<float>&);
template Numbers<double> enclosing_rectangle(const Numbers<double>&);

void Boxes::convert(BoxFormat to) {
  if (to == format) return;
  if (is_rotated(to) != is_rotated(format))
    fail("convert_bounding_box_format", name_of(format), " cannot become ", name_of(to),
         ", because only one of them is rotated");
  const bool whole = !is_floating(coordinates.dtype) && !is_rotated(format);
  edit_rows(coordinates, columns_of(format), columns_of(to), [&](auto& box) {
    if (!whole) {
      box = converted(box, format, to);
      return;
    }
    // Integer boxes get their corners truncated and their centres rounded down.
    box = converted(box, format, BoxFormat::xyxy);
    for (auto& value : box) value = std::trunc(value);
    box = converted(box, BoxFormat::xyxy, to);
    for (auto& value : box) value = std::floor(value);
  });
  format = to;
}

}  // namespace pyflame_vision::transforms
