#pragma once

#include <cstdint>

#include "pyflame_vision/graph/filter.h"

namespace pyflame_vision::backends::cpu {

/// Weights `tap` and `tap + 1` of output `i` in one word, as a pairwise multiply-add takes them.
/// Taps outside the output's window weigh nothing.
inline int32_t weight_pair(const graph::Filter& filter, int i, int tap) {
  const int32_t* weights = filter.fixed_weights(i);
  const auto half = [&](int j) -> uint32_t {
    return j >= 0 && j < filter.table->stride ? static_cast<uint16_t>(weights[j]) : 0;
  };
  return static_cast<int32_t>(half(tap) | half(tap + 1) << 16);
}

}  // namespace pyflame_vision::backends::cpu
