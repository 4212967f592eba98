#pragma once

#include "cerebras/steps.h"

namespace pyflame_vision::cerebras {

/// A job with no passes yet.
Job empty_job(const Room& room, bool with_tables);

/// Cuts the chain into the largest tiles that fit a PE, and adds its pass to the job. If one pixel
/// does not fit, the chain becomes several passes.
void place(Chain chain, const Room& room, Job& job);

Job plan(const graph::Graph& graph, const Room& room, bool with_tables = true);

/// The kernels that a plan of the graph may use, whatever its tiles.
KernelSet kernels_of(const graph::Graph& graph, const Room& room);

/// The smallest grid that gives each tile of a pass its own PE, within the fabric.
Size grid_for(const Job& job, Size fabric);
/// The PEs of enough copies of the grid for a batch, within the fabric.
Size rectangle_for(Size grid, int64_t images, Size fabric);

}  // namespace pyflame_vision::cerebras
