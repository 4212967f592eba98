#pragma once

#include <iosfwd>
#include <vector>

#include "pyflame_vision/graph/axis_map.h"
#include "pyflame_vision/graph/image_spec.h"

namespace pyflame_vision::graph {

/// An output pixel is one input pixel, or the fill: crop, flip, pad, transpose, nearest resize.
struct Remap {
  AxisMap rows;
  AxisMap columns;
  /// Whether the input is transposed before `rows` and `columns` index it.
  bool transpose = false;
  /// One value per channel; empty where neither map has fill.
  std::vector<double> fill = {};

  static Remap identity(Size size) {
    return {AxisMap::identity(size.height), AxisMap::identity(size.width)};
  }
  static Remap crop(Rect rect) {
    return {AxisMap::range(rect.top, rect.height), AxisMap::range(rect.left, rect.width)};
  }
  bool is_crop() const { return !transpose && rows.is_range() && columns.is_range(); }
  bool is_identity(Size input) const {
    return !transpose && rows.is_identity(input.height) && columns.is_identity(input.width);
  }
  bool has_fill() const { return rows.has_fill() || columns.has_fill(); }

  ImageSpec output(const ImageSpec& input) const;
  Rect required(Rect output) const;
  /// The node that makes only `output`, from only `required(output)`.
  Remap narrowed(Rect output) const;
};

std::ostream& operator<<(std::ostream& out, const Remap& remap);

}  // namespace pyflame_vision::graph
