#pragma once

#include <array>
#include <cmath>
#include <cstdlib>
#include <string_view>

#include "pyflame_vision/core/limits.h"

namespace pyflame_vision::transforms {

inline void check_probability(std::string_view op, double p) {
  if (!(p >= 0 && p <= 1)) fail(op, "the probability p is ", p, "; it must be between 0 and 1");
}

inline constexpr double kLargestFinite = 1e30;

inline void check_finite(std::string_view op, std::string_view what, double value) {
  if (!(std::abs(value) <= kLargestFinite)) fail(op, what, " is ", value, "; it must be finite");
}

inline void check_at_least(std::string_view op, std::string_view what, double value, double least) {
  check_finite(op, what, value);
  if (value < least)
    fail(op, what, " is ", value,
         least > 0 && least < 1e-3 ? "; it must be positive"
                                   : concat("; it must be at least ", least));
}

inline void check_bounds(std::string_view op, std::string_view what,
                         const std::array<double, 2>& bounds, double least, double most) {
  for (const double bound : bounds) check_at_least(op, what, bound, least);
  if (bounds[1] > most) fail(op, what, " reaches ", bounds[1], "; it must be at most ", most);
  if (bounds[0] > bounds[1])
    fail(op, what, " is (", bounds[0], ", ", bounds[1], "); it must be (min, max)");
}

inline void check_distance(std::string_view op, std::string_view what, double pixels) {
  if (!(std::abs(pixels) <= Limits::kLargestSide))
    fail(op, what, " is ", pixels, ", beyond ", Limits::kLargestSide, " pixels");
}

/// Keeps sums of a few offsets and sizes inside an int.
inline void check_offset(std::string_view op, std::string_view what, int64_t offset) {
  if (std::abs(offset) > Limits::kLargestSide)
    fail(op, what, " is ", offset, ", further than ", Limits::kLargestSide,
         " pixels from the image");
}

}  // namespace pyflame_vision::transforms
