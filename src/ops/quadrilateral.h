#pragma once

#include <array>
#include <span>

namespace pyflame_vision::ops {

/// A convex shape of four corners, such as a rotated box.
class Quadrilateral {
 public:
  /// x1, y1, ..., x4, y4, in either direction round it.
  explicit Quadrilateral(std::span<const double, 8> corners);

  double iou(const Quadrilateral& other) const;

 private:
  struct Point {
    double x;
    double y;
  };

  /// Twice the triangle's area, positive if it turns as the corners do.
  static double turn(Point a, Point b, Point c);
  static double area_of(std::span<const Point> polygon);

  std::array<Point, 4> corners_;
  Point low_;
  Point high_;
  double area_;
};

}  // namespace pyflame_vision::ops
