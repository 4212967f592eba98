#pragma once

#include <vector>

#include "backends/cpu/ops/op_kernels.h"
#include "ops/numbers.h"

namespace pyflame_vision::ops {

using backends::cpu::Box;

/// Boxes as the kernels take them.
template <class T>
class BoxTable {
 public:
  /// The spare entries are NaN, which overlaps nothing.
  void resize(size_t count) {
    stride_ = count + backends::cpu::kMostLanes;
    values_.assign(4 * stride_, std::numeric_limits<T>::quiet_NaN());
  }

  void set(size_t at, const Box<T>& box) {
    values_[at] = box.x1;
    values_[stride_ + at] = box.y1;
    values_[2 * stride_ + at] = box.x2;
    values_[3 * stride_ + at] = box.y2;
  }

  backends::cpu::BoxColumns<T> columns() const {
    return {&values_[0], &values_[stride_], &values_[2 * stride_], &values_[3 * stride_]};
  }

 private:
  std::vector<T> values_;
  size_t stride_ = 0;
};

/// Of a contiguous [..., 4] tensor of T.
template <class T>
std::span<const Box<T>> boxes_in(const Tensor& dense) {
  return {dense.data<const Box<T>>(), static_cast<size_t>(dense.numel() / 4)};
}

/// Refuses anything but numbers of the shape [..., columns], with at least `rank` axes. The shape
/// [0], which an empty list of boxes makes, becomes [0, columns].
[[nodiscard]] Tensor checked_boxes(std::string_view op, const Tensor& boxes, int columns = 4,
                                   int rank = 1);

}  // namespace pyflame_vision::ops
