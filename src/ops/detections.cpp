#include "ops/detections.h"

#include <algorithm>
#include <cmath>

#include "pyflame_vision/core/limits.h"
#include "pyflame_vision/ops/boxes.h"

namespace pyflame_vision::ops {

Dims most_kept(std::string_view op, const Dims& boxes) {
  if (boxes == Dims{0}) return boxes;
  if (boxes.size() != 2 || boxes[0] < 0 || boxes[1] != 4)
    fail(op, "boxes must be [N, 4], got ", boxes);
  limits().max_nms_boxes.check(op, "the number of boxes", boxes[0]);
  return {boxes[0]};
}

void check_one_per_box(std::string_view op, const char* name, const Tensor& values, int64_t boxes) {
  if (values.shape() != Dims{boxes})
    fail(op, "there are ", boxes, " boxes, but ", name, " has the shape ", values.shape());
}

Detections::Detections(std::string_view op, const Tensor& given_boxes, const Tensor& given_scores)
    : device(given_boxes.device()),
      count(static_cast<int>(most_kept(op, given_boxes.shape())[0])),
      boxes(checked_boxes(op, given_boxes)),
      scores(given_scores) {
  check_same_device(op, boxes, scores);
  check_one_per_box(op, "scores", scores, count);
  boxes = dense_as(boxes, needs_doubles(boxes.dtype()) ? DType::float64 : DType::float32);
  scores = dense_as(scores, DType::float64);
  in_precision(in_doubles(), [&]<class T>() {
    for (int i = 0; i < count; ++i) {
      const auto [x1, y1, x2, y2] = boxes.data<Box<T>>()[i];
      if (x1 * 0 + y1 * 0 + x2 * 0 + y2 * 0 != 0)
        fail(op, "box ", i, " is (", x1, ", ", y1, ", ", x2, ", ", y2, "); it must be finite");
      if (std::isnan(scores.data<double>()[i])) fail(op, "the score at index ", i, " is NaN");
    }
  });
}

std::vector<Keyed> Detections::best_first() const {
  std::vector<Keyed> order(count);
  for (int i = 0; i < count; ++i) order[i] = {descending_key(all_scores()[i]), i};
  sort_by_key(order);
  return order;
}

DetectionColumns::DetectionColumns(std::span<const DetectionBox> detections)
    : boxes(Tensor::empty({std::ssize(detections), 4}, DType::float32)),
      scores(Tensor::empty({std::ssize(detections)}, DType::float32)),
      classes(Tensor::empty({std::ssize(detections)}, DType::int64)) {
  for (size_t i = 0; i < detections.size(); ++i) {
    const auto& [x1, y1, x2, y2, score, class_id] = detections[i];
    boxes.data<Box<float>>()[i] = {x1, y1, x2, y2};
    scores.data<float>()[i] = score;
    classes.data<int64_t>()[i] = class_id;
  }
}

float DetectionBox::iou(const DetectionBox& other) const {
  const Tensor both = DetectionColumns(std::array{*this, other}).boxes;
  return box_iou(both, both).data<float>()[1];
}

}  // namespace pyflame_vision::ops
