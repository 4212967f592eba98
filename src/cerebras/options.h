#pragma once

#include "cerebras/job.h"
#include "pyflame_vision/cerebras/cerebras.h"

namespace pyflame_vision::cerebras {

/// Refuses options that no wafer has room for.
Room room_for(const Options& options);

}  // namespace pyflame_vision::cerebras
