#pragma once

#include <iosfwd>
#include <span>
#include <variant>

#include "pyflame_vision/graph/point_ops.h"

namespace pyflame_vision::graph {

/// An output pixel is a function of the same input pixel.
struct Point {
  std::variant<Cast, Arithmetic, Lookup, Premultiply> op;

  bool is_per_channel() const;
  /// One pixel, by the op's scalar definition.
  void evaluate(std::span<const double> in, DType input, std::span<double> out) const;

  ImageSpec output(const ImageSpec& input) const;
  Rect required(Rect output) const { return output; }
  Point narrowed(Rect /*output*/) const { return *this; }
};

std::ostream& operator<<(std::ostream& out, const Point& point);

}  // namespace pyflame_vision::graph
