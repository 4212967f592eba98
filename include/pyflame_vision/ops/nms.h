#pragma once

// Non-maximum suppression of [N, 4] boxes (x1, y1, x2, y2) with [N] scores. The kept boxes come as
// int64 indices, best first; of equal scores the lowest index comes first. A coordinate that is not
// finite, or a NaN score, is an error. `get_output_shape` is the shape if every box is kept.

#include <cstdint>
#include <span>
#include <utility>

#include "pyflame_vision/core/tensor.h"

namespace pyflame_vision::ops {

struct DetectionBox {
  float x1 = 0;
  float y1 = 0;
  float x2 = 0;
  float y2 = 0;
  float score = 0;
  int64_t class_id = 0;

  float area() const { return (x2 - x1) * (y2 - y1); }
  float iou(const DetectionBox& other) const;
};

/// Drops each box whose IoU with a better, kept one is over the threshold.
struct NMS {
  double iou_threshold = 0.5;

  Dims get_output_shape(const Dims& boxes) const;
  Tensor operator()(const Tensor& boxes, const Tensor& scores) const;
  Tensor operator()(std::span<const DetectionBox> detections) const;
};

/// The same, within each class.
struct BatchedNMS {
  double iou_threshold = 0.5;

  Dims get_output_shape(const Dims& boxes) const;
  Tensor operator()(const Tensor& boxes, const Tensor& scores, const Tensor& classes) const;
  Tensor operator()(std::span<const DetectionBox> detections) const;
};

/// Lowers the scores of overlapping boxes instead (Bodla et al., 2017), and drops a box once its
/// score is under `score_threshold`.
struct SoftNMS {
  enum class Method : uint8_t {
    /// Times 1 - IoU, where the IoU is at least `iou_threshold`.
    linear,
    /// Times exp(-IoU² / sigma).
    gaussian,
  };

  double sigma = 0.5;
  double iou_threshold = 0.3;
  double score_threshold = 0.001;
  Method method = Method::gaussian;

  Dims get_output_shape(const Dims& boxes) const;
  /// The indices, in the order in which they were picked, and their scores at that moment.
  std::pair<Tensor, Tensor> operator()(const Tensor& boxes, const Tensor& scores) const;
  std::pair<Tensor, Tensor> operator()(std::span<const DetectionBox> detections) const;
};

}  // namespace pyflame_vision::ops
