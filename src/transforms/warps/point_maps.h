#pragma once

// Where the warps take one point.

#include <cmath>

#include "pyflame_vision/transforms/motion.h"

namespace pyflame_vision::transforms {

/// A row-major 3x3 matrix on (x, y, 1).
struct Homography {
  /// From a step's input to its output.
  static Homography forward(const AffineMotion& motion, Size before);
  static Homography forward(const PerspectiveMotion& motion);

  /// Throws if it flattens the plane.
  Homography inverse() const;

  template <class Real>
  void operator()(Real& x, Real& y) const {
    const auto row = [&, x, y](int first) {
      const auto entry = [&](int i) { return static_cast<Real>(entries[first + i]); };
      return std::fma(y, entry(1), x * entry(0)) + entry(2);
    };
    const Real depth = row(6);
    x = row(0) / depth;
    y = row(3) / depth;
  }

  std::array<double, 9> entries;
};

/// An elastic warp's offsets, in pixels.
class DisplacementField {
 public:
  /// Throws if the field does not cover the canvas.
  DisplacementField(const ElasticMotion& motion, Size canvas);

  /// The pixel that holds a position, or the nearest one.
  std::array<int, 2> pixel_at(double x, double y) const;
  /// From that output pixel to its source.
  std::array<double, 2> offset_at(std::array<int, 2> pixel) const;

 private:
  const float* offsets_;
  Size canvas_;
};

}  // namespace pyflame_vision::transforms
