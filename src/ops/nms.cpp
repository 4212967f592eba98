#include "pyflame_vision/ops/nms.h"

#include <cmath>

#include "ops/box_cells.h"
#include "ops/detections.h"
#include "pyflame_vision/backends/copies.h"

namespace pyflame_vision::ops {
namespace {

/// The greedy pass over one class. It keeps its memory from class to class.
template <class T>
class Suppressor {
 public:
  Suppressor(std::span<const Box<T>> boxes, T threshold) : boxes_(boxes), threshold_(threshold) {}

  /// `members` are best first.
  void run(std::span<const Keyed> members, std::span<uint8_t> is_kept) {
    const auto suppress = backends::cpu::box_kernels<T>().suppress;
    cells_.fill(boxes_, members, threshold_);
    marks_.assign(members.size() + backends::cpu::kMostLanes, 0);
    const auto columns = cells_.columns();
    for (size_t i = 0; i < members.size(); ++i) {
      if (marks_[cells_.place_of(i)] != 0) continue;
      is_kept[members[i].index] = 1;
      const Box<T>& box = boxes_[members[i].index];
      cells_.for_neighbours(i, box, [&](int begin, int end) {
        suppress(box, columns, begin, end, threshold_, marks_.data());
      });
    }
  }

 private:
  std::span<const Box<T>> boxes_;
  T threshold_;
  BoxCells<T> cells_;
  std::vector<T> marks_;
};

using Groups = std::vector<std::span<const Keyed>>;

Tensor kept_in(const char* op, const Detections& detections, double threshold,
               const std::vector<Keyed>& order, const Groups& groups) {
  std::vector<uint8_t> is_kept(detections.count);
  const double cost = 50.0 * detections.count / std::max<double>(std::ssize(groups), 1);
  in_precision(detections.in_doubles(), [&]<class T>() {
    const T over = threshold_in<T>(op, threshold);
    for_ranges(std::ssize(groups), cost, [&](int64_t begin, int64_t end) {
      Suppressor<T> suppressor(boxes_in<T>(detections.boxes), over);
      for (int64_t group = begin; group < end; ++group) suppressor.run(groups[group], is_kept);
    });
  });
  std::vector<int64_t> kept;
  for (const Keyed& item : order)
    if (is_kept[item.index] != 0) kept.push_back(item.index);
  return moved_to(detections.device, tensor_of(kept));
}

}  // namespace

Dims NMS::get_output_shape(const Dims& boxes) const { return most_kept("nms", boxes); }

Tensor NMS::operator()(const Tensor& boxes, const Tensor& scores) const {
  const Detections detections("nms", boxes, scores);
  const std::vector<Keyed> order = detections.best_first();
  return kept_in("nms", detections, iou_threshold, order, {order});
}

Tensor NMS::operator()(std::span<const DetectionBox> detections) const {
  const DetectionColumns columns(detections);
  return (*this)(columns.boxes, columns.scores);
}

Dims BatchedNMS::get_output_shape(const Dims& boxes) const {
  return most_kept("batched_nms", boxes);
}

Tensor BatchedNMS::operator()(const Tensor& boxes, const Tensor& scores,
                              const Tensor& classes) const {
  const Detections detections("batched_nms", boxes, scores);
  check_one_per_box("batched_nms", "idxs", classes, detections.count);
  check_same_device("batched_nms", boxes, classes);
  const bool whole = !is_floating(classes.dtype());
  const Tensor ids = dense_as(classes, whole ? DType::int64 : DType::float64);
  const std::vector<Keyed> order = detections.best_first();
  std::vector<Keyed> by_class = order;
  for (auto& [key, index] : by_class) {
    if (!whole && std::isnan(ids.data<double>()[index]))
      fail("batched_nms", "the class at index ", index, " is NaN");
    key = whole ? ids.data<int64_t>()[index] : descending_key(ids.data<double>()[index]);
  }
  sort_by_key(by_class);
  Groups groups;
  for (auto first = by_class.begin(), end = first; first != by_class.end(); first = end) {
    end = std::find_if(first, by_class.end(),
                       [&](const Keyed& item) { return item.key != first->key; });
    groups.emplace_back(first, end);
  }
  return kept_in("batched_nms", detections, iou_threshold, order, groups);
}

Tensor BatchedNMS::operator()(std::span<const DetectionBox> detections) const {
  const DetectionColumns columns(detections);
  return (*this)(columns.boxes, columns.scores, columns.classes);
}

}  // namespace pyflame_vision::ops
