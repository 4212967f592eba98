#pragma once

#include "cerebras/job.h"
#include "pyflame_vision/csl/interpreter.h"

namespace pyflame_vision::cerebras {

/// A given plane or a table, as contiguous float32. It may borrow the plane.
Tensor values_of(const Plane& plane);

/// Follows the job on a machine of `rectangle` PEs, as templates/host.py does through the SDK.
/// The output is float32.
Tensor play(const Job& job, Size rectangle, csl::Machine& machine,
            const std::function<void()>& after_launch = {});

}  // namespace pyflame_vision::cerebras
