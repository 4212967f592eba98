#pragma once

// The shared arithmetic, one value at a time: `scalar` in float32, and `precise` in float64.

#include <array>
#include <cmath>
#include <span>

#include "pyflame_vision/graph/graph.h"

namespace pyflame_vision::backends::scalar {

using Real = float;
using Number = float;

inline Real fused(Real a, Real b, Real c) { return std::fma(a, b, c); }
inline Real floor_of(Real x) { return std::floor(x); }
inline Real round_even(Real x) { return std::nearbyint(x); }
inline Real select(bool condition, Real yes, Real no) { return condition ? yes : no; }

#include "backends/shared/formulas.inc"
#include "backends/shared/sampler.inc"

}  // namespace pyflame_vision::backends::scalar

namespace pyflame_vision::backends::precise {

using Real = double;
using Number = double;

inline Real fused(Real a, Real b, Real c) { return a * b + c; }
inline Real floor_of(Real x) { return std::floor(x); }
inline Real round_even(Real x) { return std::nearbyint(x); }
inline Real select(bool condition, Real yes, Real no) { return condition ? yes : no; }

#include "backends/shared/formulas.inc"
#include "backends/shared/sampler.inc"

/// One channel of a warp at (x, y). `read(row, column)` gives that channel's input.
template <class Read>
double sample(const graph::Warp& warp, int channel, bool integral, double x, double y, Read read) {
  const auto fetch = [&](double row, double column) {
    return std::array<double, 1>{read(static_cast<int>(row), static_cast<int>(column))};
  };
  if (warp.sampling == graph::Warp::Sampling::nearest) {
    const AxisTaps<1> across(x, warp.input.width), down(y, warp.input.height);
    const bool is_inside = across.inside[0] * down.inside[0] != 0;
    return is_inside ? fetch(down.safe[0], across.safe[0])[0] : warp.fill_of(channel);
  }
  double value = 0;
  with_sampler(warp, [&]<int Taps, bool Pillow>() {
    value = interpolate<Taps, Pillow>(Sampler<1>(warp, channel), integral, {x, warp.input.width},
                                      {y, warp.input.height}, fetch)[0];
  });
  return value;
}

}  // namespace pyflame_vision::backends::precise
