#include <cmath>

#include "ops/detections.h"
#include "pyflame_vision/backends/copies.h"

namespace pyflame_vision::ops {
namespace {

template <class T>
std::pair<Tensor, Tensor> pick_and_decay(const SoftNMS& rule, const Detections& detections) {
  constexpr T kGone = -T{INFINITY};
  const Tensor dense = dense_as(detections.boxes, kDTypeOf<T>);
  const std::span<const Box<T>> boxes = boxes_in<T>(dense);
  // The boxes still in play, in their given order, so that the first of equal scores wins.
  std::vector<int> indices;
  std::vector<T> scores;
  for (int i = 0; i < detections.count; ++i) {
    const auto score = static_cast<T>(detections.all_scores()[i]);
    if (std::isinf(score)) fail("soft_nms", "the score at index ", i, " is ", score);
    indices.push_back(i);
    scores.push_back(score >= static_cast<T>(rule.score_threshold) ? score : kGone);
  }

  const auto decay = backends::cpu::box_kernels<T>().decay;
  const backends::cpu::Decay lowering{rule.method == SoftNMS::Method::linear, rule.sigma,
                                      rule.iou_threshold, rule.score_threshold};
  std::vector<int64_t> kept;
  std::vector<T> kept_scores;
  BoxTable<T> table;
  for (;;) {
    int count = 0;
    for (size_t i = 0; i < indices.size(); ++i) {
      if (scores[i] == kGone) continue;
      indices[count] = indices[i];
      scores[count++] = scores[i];
    }
    if (count == 0) return {tensor_of(kept), tensor_of(kept_scores)};
    indices.resize(count);
    scores.resize(count);
    scores.resize(count + backends::cpu::kMostLanes, kGone);
    table.resize(count);
    for (int i = 0; i < count; ++i) table.set(i, boxes[indices[i]]);

    // Closing the gaps costs as much as several picks, so it is done only now and then.
    auto best = std::max_element(scores.begin(), scores.end()) - scores.begin();
    for (int picks = 0; picks < 64 && scores[best] != kGone; ++picks) {
      kept.push_back(indices[best]);
      kept_scores.push_back(std::exchange(scores[best], kGone));
      best = decay(boxes[indices[best]], table.columns(), count, lowering, scores.data());
    }
  }
}

}  // namespace

Dims SoftNMS::get_output_shape(const Dims& boxes) const { return most_kept("soft_nms", boxes); }

std::pair<Tensor, Tensor> SoftNMS::operator()(const Tensor& boxes, const Tensor& scores) const {
  if (!(sigma >= 1e-30)) fail("soft_nms", "sigma must be at least 1e-30, got ", sigma);
  if (std::isnan(iou_threshold)) fail("soft_nms", "iou_threshold is NaN");
  if (std::isnan(score_threshold)) fail("soft_nms", "score_threshold is NaN");
  const Detections detections("soft_nms", boxes, scores);
  const auto [kept, lowered] =
      in_precision(detections.in_doubles() || needs_doubles(scores.dtype()),
                   [&]<class T>() { return pick_and_decay<T>(*this, detections); });
  const DType dtype = is_floating(scores.dtype()) ? scores.dtype() : DType::float32;
  return {moved_to(detections.device, kept), moved_to(detections.device, dense_as(lowered, dtype))};
}

std::pair<Tensor, Tensor> SoftNMS::operator()(std::span<const DetectionBox> detections) const {
  const DetectionColumns columns(detections);
  return (*this)(columns.boxes, columns.scores);
}

}  // namespace pyflame_vision::ops
