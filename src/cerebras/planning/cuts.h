#pragma once

// Which part of each step's image a tile holds, and what its neighbours give it.

#include <array>

#include "cerebras/planning/pass_builder.h"

namespace pyflame_vision::cerebras {

using graph::Axis;
using graph::Interval;
using Intervals = std::vector<Interval>;

/// A tile's rows depend only on its place in one direction of the grid, and its columns on the
/// other.
struct Cuts {
  Intervals rows;
  Intervals columns;
  /// Whether the image is transposed later on, so that its rows run across the grid.
  bool turned = false;

  static Cuts even(Size image, Size tile);

  Intervals& along(Axis axis) { return axis == Axis::y ? rows : columns; }
  const Intervals& along(Axis axis) const { return axis == Axis::y ? rows : columns; }
  By by(Axis axis) const { return (axis == Axis::y) != turned ? By::row : By::column; }
  /// The size that all tiles are padded to.
  Extent padded(int64_t channels) const;
  Corners corners(int64_t channels_per_slab) const;
};

int longest(const Intervals& intervals);

/// What a tile swaps with one neighbour, in the image's positions.
struct Link {
  bool exists = false;
  Interval sent;
  Interval received;
};

struct Halos {
  /// What each tile has before the exchange.
  Intervals own;
  /// With the neighbour behind, and the one ahead.
  std::vector<std::array<Link, 2>> links;
  /// The longest that is sent; 0 if there is no exchange.
  int size = 0;
};

/// Where neighbours' windows overlap, each takes half. Each `block` tiles sit side by side; across
/// blocks, and where a halo would need a second neighbour, the overlap stays.
Halos share_overlaps(const Intervals& windows, int block);

}  // namespace pyflame_vision::cerebras
