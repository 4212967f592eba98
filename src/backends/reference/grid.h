#pragma once

#include "backends/shared/grid_run.h"

namespace pyflame_vision::backends::precise {

/// The CPU kernel's work in doubles, one position at a time.
bool sample_grid(const GridRun<double>& run, double largest);

}  // namespace pyflame_vision::backends::precise
