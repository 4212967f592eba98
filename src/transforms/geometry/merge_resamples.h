#pragma once

#include "pyflame_vision/graph/graph.h"

namespace pyflame_vision::transforms {

/// Multiplies neighbouring resizes into one filter per axis, across any crops and flips between
/// them, and neighbouring affine warps into one. That drops roundings, so the pixels change.
/// The first `kept` nodes stay as they are.
graph::Graph with_merged_resamples(const graph::Graph& graph, size_t kept, bool warps_too);

}  // namespace pyflame_vision::transforms
