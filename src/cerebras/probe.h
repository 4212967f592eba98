#pragma once

#include "cerebras/job.h"
#include "pyflame_vision/transforms/transform.h"

namespace pyflame_vision::cerebras {

/// Pixels that are never read, and so take no memory.
Tensor placeholder(const Dims& shape, DType dtype);

/// The pipeline's result with the draws of `seed`. It disturbs no generator, not even a step's own.
Image trial_of(const transforms::Transform& pipeline, const Image& input, uint64_t seed);

/// The kernels that the pipeline's draws call for on such an input, found by trying many.
KernelSet kernels_drawn(const transforms::Transform& pipeline, const Image& input,
                        const Room& room);

}  // namespace pyflame_vision::cerebras
