#pragma once

#include <cstdint>
#include <iosfwd>

#include "pyflame_vision/graph/image_spec.h"

namespace pyflame_vision::graph {

/// A statistic of a whole uint8 or float image, as a tiny image that a Point takes as operand.
struct Reduce {
  enum class Statistic : uint8_t {
    /// [C, 1, 1], in the working dtype.
    mean,
    /// The same, rounded half up to a whole level, as Pillow has it.
    rounded_mean,
    /// [C, 1, 2]: the least and the greatest value.
    range,
    /// [C, 1, 256] uint8: the table that flattens the histogram.
    equalizing_table,
    /// [C, 1, 256] uint8: the table that stretches the range, with Pillow's rounding.
    stretching_table,
  };

  Statistic statistic;
  Size input;

  bool makes_table() const { return statistic >= Statistic::equalizing_table; }
  ImageSpec output(const ImageSpec& spec) const;
  Rect required(Rect /*output*/) const { return Rect::covering(input); }
  /// A Reduce ends its graph, so it is always wanted whole.
  Reduce narrowed(Rect /*output*/) const { return *this; }
};

std::ostream& operator<<(std::ostream& out, const Reduce& reduce);

}  // namespace pyflame_vision::graph
