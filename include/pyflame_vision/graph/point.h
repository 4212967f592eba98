#pragma once

#include <iosfwd>
#include <memory>
#include <variant>

#include "pyflame_vision/graph/mixing_ops.h"
#include "pyflame_vision/graph/point_ops.h"

namespace pyflame_vision::graph {

class Graph;

/// A Point's second input: another image, or a statistic that a Reduce made.
struct Operand {
  /// It has one image, which serves the whole batch, or as many as the Point's input.
  std::shared_ptr<const Graph> graph;
  /// Image i of the batch meets the operand's image i - roll, wrapping around.
  int64_t roll = 0;

  int64_t index_for(int64_t index) const;
};

/// An output pixel is a function of the same pixel of the input, and of the operand if it has one.
struct Point {
  std::variant<Cast, Arithmetic, Curve, Lookup, Premultiply, SelectChannels, ColorFormula,
               ColorMatrix, Combine, LookupInOperand, Paste>
      op;
  Operand operand = {};

  bool is_per_channel() const;
  /// Whether it would give the same if the pixels were reordered first.
  bool ignores_position() const;

  ImageSpec output(const ImageSpec& input) const;
  Rect required(Rect output) const { return output; }
  Point narrowed(Rect output) const;
};

std::ostream& operator<<(std::ostream& out, const Point& point);

}  // namespace pyflame_vision::graph
