#pragma once

// The shared arithmetic, one value at a time.

#include <array>
#include <cmath>
#include <span>

#include "pyflame_vision/graph/graph.h"

namespace pyflame_vision::backends::scalar {

using Real = float;

inline Real fused(Real a, Real b, Real c) { return std::fma(a, b, c); }
inline Real floor_of(Real x) { return std::floor(x); }
inline Real round_even(Real x) { return std::nearbyint(x); }
inline Real select(bool condition, Real yes, Real no) { return condition ? yes : no; }

#include "backends/shared/formulas.inc"
#include "backends/shared/sampler.inc"

}  // namespace pyflame_vision::backends::scalar
