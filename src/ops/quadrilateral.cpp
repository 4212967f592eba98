#include "ops/quadrilateral.h"

#include <algorithm>
#include <cmath>

namespace pyflame_vision::ops {

double Quadrilateral::turn(Point a, Point b, Point c) {
  return (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x);
}

double Quadrilateral::area_of(std::span<const Point> polygon) {
  double twice = 0;
  for (size_t i = 2; i < polygon.size(); ++i) twice += turn(polygon[0], polygon[i - 1], polygon[i]);
  return twice / 2;
}

Quadrilateral::Quadrilateral(std::span<const double, 8> corners)
    : low_{corners[0], corners[1]}, high_(low_) {
  for (size_t i = 0; i < 4; ++i) {
    const Point corner = corners_[i] = {corners[2 * i], corners[2 * i + 1]};
    low_ = {std::min(low_.x, corner.x), std::min(low_.y, corner.y)};
    high_ = {std::max(high_.x, corner.x), std::max(high_.y, corner.y)};
  }
  if (area_of(corners_) < 0) std::swap(corners_[1], corners_[3]);
  area_ = area_of(corners_);
}

// Cuts this shape along each of the other's sides (Sutherland and Hodgman).
double Quadrilateral::iou(const Quadrilateral& other) const {
  if (!std::isfinite(area_ + other.area_)) return NAN;
  if (area_ <= 0 || other.area_ <= 0 || low_.x >= other.high_.x || other.low_.x >= high_.x ||
      low_.y >= other.high_.y || other.low_.y >= high_.y)
    return 0;
  // Eight corners would do without rounding; with it, each cut may double them.
  std::array<Point, 64> buffers[2];
  std::span<const Point> shape = corners_;
  for (size_t side = 0; side < 4; ++side) {
    const Point a = other.corners_[side], b = other.corners_[(side + 1) % 4];
    Point* const first = buffers[side % 2].data();
    Point* end = first;
    for (size_t i = 0; i < shape.size(); ++i) {
      const Point from = shape[i], to = shape[i + 1 == shape.size() ? 0 : i + 1];
      const double before = turn(a, b, from), after = turn(a, b, to);
      if (before >= 0) *end++ = from;
      if ((before >= 0) == (after >= 0)) continue;
      const double share = before / (before - after);
      *end++ = {from.x + share * (to.x - from.x), from.y + share * (to.y - from.y)};
    }
    shape = {first, end};
  }
  const double shared = std::clamp(area_of(shape), 0.0, std::min(area_, other.area_));
  return shared / (area_ + other.area_ - shared);
}

}  // namespace pyflame_vision::ops
