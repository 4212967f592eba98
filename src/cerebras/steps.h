#pragma once

// A graph as chains of steps, each of which is one kernel. Nothing here depends on the tiling.

#include <array>
#include <variant>

#include "cerebras/planning/pass_builder.h"
#include "pyflame_vision/graph/grid_rule.h"

namespace pyflame_vision::cerebras {

/// One axis of a sample. A position of -1 is outside the image.
struct SampleAxis {
  std::array<int, 4> positions;
  std::array<float, 4> weights;
};

/// A Warp, or `grid_sample`: any pixel may read anywhere.
struct Sampling {
  int taps;
  /// How many of each axis's weights the kernel reads.
  int weights;
  /// Fills in a whole row of the output.
  std::function<void(int y, std::span<SampleAxis> down, std::span<SampleAxis> across)> locate;
};

struct Pointwise {};

/// A tile's share of a statistic.
struct Share {
  Merge merge;
  double divisor = 1;
};

/// A function of a whole, tiny image.
struct Whole {};

struct StepOperand {
  View view;
  /// Each channel has a row of this many values; or with 0, a pixel for each of the step's.
  int64_t row_length;
  /// Whether one channel serves them all.
  bool shared;
  /// If set, it has pixels only here.
  std::optional<Rect> covers = {};
};

struct Step {
  Kernel kernel = Kernel::end;
  graph::ImageSpec output = {};
  std::vector<double> arguments = {};
  std::optional<StepOperand> operand = {};
  std::variant<Pointwise, graph::Remap, graph::Filter, Sampling, Share, Whole> reach = {};
};

/// Steps that can run without leaving the PE. Only the first may sample, and only the last may give
/// a share.
struct Chain {
  View from;
  graph::ImageSpec input;
  int64_t images = 1;
  std::vector<Step> steps = {};
  View to = {};
};

/// Adds the graph's planes to the job and sets its output. A chain reads only what earlier ones
/// make.
std::vector<Chain> lower(const graph::Graph& graph, Job& job);

/// A constant for each channel, or one for all, as an operand. Each has `row_length` values.
StepOperand constants(Job& job, std::vector<float> values, int64_t row_length = 1);

/// `operand` is where the point's operand is, if it has one.
std::vector<Step> steps_of(const graph::Point& point, const graph::ImageSpec& input,
                           const View& operand, Job& job);
Step step_of(const graph::Warp& warp, const graph::ImageSpec& input, Job& job);
/// `grid` is contiguous float32 [H, W, 2].
Step step_of(const graph::GridRule& rule, const Tensor& grid, const graph::ImageSpec& input,
             Job& job);

}  // namespace pyflame_vision::cerebras
