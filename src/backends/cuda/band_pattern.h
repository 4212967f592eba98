#pragma once

// Recognises the graphs that the band kernel computes. It reads the nodes in place, since planning
// each image of a batch would take the host longer than the GPU takes for its pixels.

#include <array>
#include <forward_list>
#include <optional>
#include <span>

#include "pyflame_vision/graph/graph.h"

namespace pyflame_vision::backends::cuda {

using SharedTaps = std::shared_ptr<const graph::TapTable>;
/// Holds the tables that a pattern needs and its graph lacks.
using MirroredTaps = std::forward_list<SharedTaps>;

/// One axis. Output i has entry `start + step * i` of the table.
struct BandAxis {
  int size;
  int start = 0;
  int step = 1;
  /// Null where the axis is only cropped or mirrored: an entry is then a position.
  const SharedTaps* table = nullptr;
  /// The source's position of the table's position 0.
  int offset = 0;

  /// The source's positions under all outputs.
  graph::Interval required() const;
};

/// Bytes that are filtered at most once along each axis, cropped or mirrored before or after, and
/// then changed value by value. It points into the graph.
struct BandPattern {
  static constexpr size_t kMostPoints = 16;

  static std::optional<BandPattern> of(const graph::Graph& graph, MirroredTaps& mirrored);

  bool resizes() const { return columns.table != nullptr || rows.table != nullptr; }
  std::span<const graph::Point* const> points() const { return {all_points.data(), point_count}; }
  Rect required() const;

  BandAxis columns;
  BandAxis rows;
  bool rows_first = false;
  /// Whether weights have more than 16 bits, as Pillow's do.
  bool has_wide_weights = false;
  size_t point_count = 0;
  std::array<const graph::Point*, kMostPoints> all_points = {};
};

}  // namespace pyflame_vision::backends::cuda
