#include "pyflame_vision/graph/reduce.h"

#include "pyflame_vision/core/error.h"

namespace pyflame_vision::graph {

ImageSpec Reduce::output(const ImageSpec& spec) const {
  const bool dtype_fits =
      spec.dtype == DType::uint8 || (spec.dtype == working_dtype(spec.dtype) && !makes_table());
  if (spec.size != input || !dtype_fits) fail("Reduce", *this, " does not fit ", spec);
  if (makes_table()) return {spec.channels, {1, 256}, DType::uint8};
  return {spec.channels, {1, statistic == Statistic::range ? 2 : 1}, working_dtype(spec.dtype)};
}

std::ostream& operator<<(std::ostream& out, const Reduce& reduce) {
  constexpr const char* kNames[] = {"mean", "rounded mean", "range", "equalizing table",
                                    "stretching table"};
  return out << "reduce " << reduce.input << " to its "
             << kNames[static_cast<int>(reduce.statistic)];
}

}  // namespace pyflame_vision::graph
