#pragma once

// Programs are compiled once for each structure, and kept for the process.

#include "cerebras/job.h"
#include "cerebras/sources.h"

namespace pyflame_vision::cerebras {

/// Compiled by the interpreter, from the files that `save` would write.
csl::Executable interpreted(const Structure& structure);

/// Compiles with `cslc`, and runs the host script with `cs_python`. The output is float32.
Tensor play_through_sdk(const Job& job, const Structure& structure);

}  // namespace pyflame_vision::cerebras
