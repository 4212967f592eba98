#pragma once

#include <cstdint>

#include "pyflame_vision/graph/filter.h"

namespace pyflame_vision::backends::cpu {

/// The weights of one output, two to a word, as a pairwise multiply-add takes them.
class WeightPairs {
 public:
  WeightPairs(const graph::Filter& filter, int output)
      : weights_(filter.fixed_weights(output)), stride_(filter.table->stride) {}

  /// Taps outside the output's window weigh nothing.
  int32_t from(int tap) const { return static_cast<int32_t>(half(tap) | half(tap + 1) << 16); }

 private:
  uint32_t half(int tap) const {
    return tap >= 0 && tap < stride_ ? static_cast<uint16_t>(weights_[tap]) : 0;
  }

  const int32_t* weights_;
  int stride_;
};

}  // namespace pyflame_vision::backends::cpu
