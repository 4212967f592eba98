#pragma once

// The tables that tell a tile what a remap, a filter or a sampling step reads. Each function
// uploads them and returns the instruction.

#include "cerebras/planning/cuts.h"
#include "cerebras/steps.h"

namespace pyflame_vision::cerebras {

Instruction remap_instruction(PassBuilder& pass, const graph::Remap& remap, const Cuts& input,
                              const Cuts& output);
Instruction filter_instruction(PassBuilder& pass, const graph::Filter& filter, const Cuts& input,
                               const Cuts& output);
Instruction exchange_instruction(PassBuilder& pass, Axis axis, const Halos& halos,
                                 const Cuts& windows);

/// Also uploads the input, which is the pixels that the samples read. Without `locates`, it takes
/// those to be few: a quick lower bound on the memory.
Instruction sampling_instruction(PassBuilder& pass, const Chain& chain, const Job& job,
                                 int64_t channels, const Cuts& output, bool locates);

/// The addresses of (first, count) for the rows, and for the columns, of a tile that are in `rect`.
std::vector<double> upload_coverage(PassBuilder& pass, const Cuts& cuts, Rect rect);

/// The arguments of filter.csl.
struct FilterCall {
  Axis axis;
  int64_t outputs;
  int64_t spans;
  int64_t weights;
  int64_t weight_stride;
  int64_t most_taps;
  int digits = 0;
  double scale = 1;

  Instruction on(const Extent& input) const;
};

}  // namespace pyflame_vision::cerebras
