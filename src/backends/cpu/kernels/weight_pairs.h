#pragma once

#include <cstdint>

#include "pyflame_vision/graph/filter.h"

namespace pyflame_vision::backends::cpu {

/// A multiply-add takes 16 bits of a weight, so one of Pillow's 22 has a low and a high digit.
/// The sum over the high digits, shifted by this and added to that over the low ones, is exact.
inline constexpr int kLowDigitBits = 11;

inline int digits_of(const graph::Filter& filter) {
  return filter.table->summation == graph::Summation::fixed32 ? 2 : 1;
}

/// The weights of one output, two to a word, as a pairwise multiply-add takes them.
class WeightPairs {
 public:
  WeightPairs(const graph::Filter& filter, int output)
      : weights_(filter.fixed_weights(output)),
        stride_(filter.table->stride),
        is_split_(digits_of(filter) == 2) {}

  /// Writes a word for each digit of each pair from `tap` on, and returns their end. Taps outside
  /// the output's window weigh nothing.
  int32_t* write(int tap, int pairs, int32_t* to) const {
    constexpr int32_t kLow = (1 << kLowDigitBits) - 1;
    for (; pairs > 0; --pairs, tap += 2) {
      const int32_t first = at(tap), second = at(tap + 1);
      if (is_split_) {
        *to++ = word(first & kLow, second & kLow);
        *to++ = word(first >> kLowDigitBits, second >> kLowDigitBits);
      } else {
        *to++ = word(first, second);
      }
    }
    return to;
  }

 private:
  int32_t at(int tap) const { return tap >= 0 && tap < stride_ ? weights_[tap] : 0; }
  static int32_t word(uint32_t lower, uint32_t upper) {
    return static_cast<int32_t>((lower & 0xFFFF) | upper << 16);
  }

  const int32_t* weights_;
  int stride_;
  bool is_split_;
};

}  // namespace pyflame_vision::backends::cpu
