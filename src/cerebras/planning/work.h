#pragma once

#include "cerebras/planning/pass_builder.h"

namespace pyflame_vision::cerebras {

/// What a PE does, as `PassReport` counts it.
struct Work {
  double scalar = 0;
  double vector = 0;
  double starts = 0;

  Work& operator+=(const Work& other) {
    scalar += other.scalar;
    vector += other.vector;
    starts += other.starts;
    return *this;
  }
};

/// An estimate for one step with strips of `lanes` values, none of which is a NaN or very large.
Work work_of(const Instruction& step, const Extent& input, int64_t lanes);

}  // namespace pyflame_vision::cerebras
