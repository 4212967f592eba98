#pragma once

// The inputs of the kinds of NMS, checked.

#include <cmath>

#include "ops/box_table.h"
#include "ops/ordering.h"
#include "pyflame_vision/ops/nms.h"

namespace pyflame_vision::ops {

/// [N], of [N, 4] boxes within the limit.
Dims most_kept(std::string_view op, const Dims& boxes);

/// Refuses anything but one value for each box.
void check_one_per_box(std::string_view op, const char* name, const Tensor& values, int64_t boxes);

/// The threshold that decides in T as the double does.
template <class T>
T threshold_in(std::string_view op, double threshold) {
  if (std::isnan(threshold)) fail(op, "iou_threshold is NaN");
  const auto rounded = static_cast<T>(threshold);
  return rounded > threshold ? std::nextafter(rounded, -T{INFINITY}) : rounded;
}

struct Detections {
  Detections(std::string_view op, const Tensor& given_boxes, const Tensor& given_scores);

  bool in_doubles() const { return boxes.dtype() == DType::float64; }
  std::span<const double> all_scores() const {
    return {scores.data<double>(), static_cast<size_t>(count)};
  }
  std::vector<Keyed> best_first() const;

  /// Where they were given. The greedy pass is serial, so it is always made on the CPU.
  Device device;
  int count;
  /// Contiguous float32 or float64, and finite.
  Tensor boxes;
  /// Contiguous float64, without NaN.
  Tensor scores;
};

struct DetectionColumns {
  explicit DetectionColumns(std::span<const DetectionBox> detections);

  Tensor boxes;
  Tensor scores;
  Tensor classes;
};

}  // namespace pyflame_vision::ops
