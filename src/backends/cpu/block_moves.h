#pragma once

#include "passes/plan.h"

namespace pyflame_vision::backends::cpu {

/// Makes the rows `wanted` of one image where the plan only crops, pads and flips a tensor that is
/// laid out as `out` is. There the row pipeline would cost more than the bytes that it moves.
/// False, with nothing written, for any other plan.
bool try_block_moves(const passes::Plan& plan, int64_t index, graph::Interval wanted,
                     const Tensor& out);

}  // namespace pyflame_vision::backends::cpu
