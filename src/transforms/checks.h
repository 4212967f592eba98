#pragma once

#include <array>
#include <cstdlib>
#include <string_view>

#include "pyflame_vision/core/limits.h"

namespace pyflame_vision::transforms {

inline void check_probability(std::string_view op, double p) {
  if (!(p >= 0 && p <= 1)) fail(op, "the probability p is ", p, "; it must be between 0 and 1");
}

/// Keeps sums of a few offsets and sizes inside an int.
inline void check_offset(std::string_view op, std::string_view what, int64_t offset) {
  if (std::abs(offset) > Limits::kLargestSide)
    fail(op, what, " is ", offset, ", further than ", Limits::kLargestSide,
         " pixels from the image");
}

}  // namespace pyflame_vision::transforms
