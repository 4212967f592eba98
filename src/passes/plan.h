#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "pyflame_vision/graph/graph.h"

namespace pyflame_vision::passes {

/// The order in which rows can be had without holding the image.
enum class RowOrder : uint8_t { any, down, up };

/// A remapped read; a warp, or at most one filter per axis; a chain of points; a store or a reduce.
struct Stage {
  graph::ImageSpec input;
  std::optional<graph::Remap> read = {};
  std::vector<graph::Filter> filters = {};
  std::optional<graph::Warp> warp = {};
  std::vector<graph::Point> points = {};
  std::optional<graph::Reduce> reduce = {};

  /// Whether the whole input is stored first, because it is needed out of order.
  bool buffers_input = false;
  /// The order of the rows after the read, and of those that reach the points.
  RowOrder read_order = RowOrder::any;
  RowOrder point_order = RowOrder::any;
  /// Rows kept for the vertical filter.
  int ring_rows = 0;
};

/// How one image of a graph is computed. It borrows the graph's source.
struct Plan {
  const graph::Source* source = nullptr;
  int batch_axes = 0;
  /// The part of the source that is read.
  Rect region;
  graph::ImageSpec input;
  graph::ImageSpec output;
  std::vector<Stage> stages;
  /// The order in which the output's rows must be asked for.
  RowOrder order = RowOrder::any;
  /// The pixels held at once in rings and buffers.
  int64_t held_bytes = 0;
};

/// Runs the passes below, in order.
Plan make_plan(const graph::Graph& graph);
std::string describe(const graph::Graph& graph, const Plan& plan);

/// Narrows each node to what the output needs, and returns the region needed of the source.
Rect infer_bounds(std::vector<graph::Node>& nodes, Size output);
/// Moves flips into taps, merges neighbouring remaps, and drops those that do nothing.
void fold_remaps(std::vector<graph::Node>& nodes, const graph::ImageSpec& input);
/// Moves a turn or a mirror past the filters that shrink its result, and tells whether any moved.
bool delay_turns(std::vector<graph::Node>& nodes, const graph::ImageSpec& input);
/// Replaces runs of per-channel points on uint8 by one exact table.
void fold_points(std::vector<graph::Node>& nodes, const graph::ImageSpec& input);
/// Groups nodes into stages.
std::vector<Stage> fuse(std::vector<graph::Node> nodes, const graph::ImageSpec& input);
/// Follows the row order from the source, and marks the stages that must buffer.
void lay_out_rows(Plan& plan);
/// Sizes the rings and buffers.
void plan_memory(Plan& plan);

}  // namespace pyflame_vision::passes
