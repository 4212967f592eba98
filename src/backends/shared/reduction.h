#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "pyflame_vision/graph/reduce.h"

namespace pyflame_vision::backends {

/// Gathers a Reduce's statistic of one channel. The order in which rows are added does not matter.
class Reduction {
 public:
  Reduction(const graph::Reduce& reduce, DType dtype);

  void add_row(int y, const std::byte* values);
  /// Writes the channel's row of the Reduce's output.
  void finish(std::byte* out) const;

 private:
  template <class T>
  void add_values(int y, const T* values);
  std::array<int64_t, 256> histogram() const;

  graph::Reduce reduce_;
  DType dtype_;
  std::vector<double> row_sums_;
  double least_;
  double greatest_;
  /// Neighbours often share a level; taking turns keeps them from waiting on one counter.
  std::vector<std::array<uint32_t, 256>> partial_counts_;
};

}  // namespace pyflame_vision::backends
