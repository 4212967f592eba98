#include "pyflame_vision/transforms/sample.h"

#include <optional>

#include "pyflame_vision/core/error.h"
#include "pyflame_vision/runtime/evaluate.h"
#include "pyflame_vision/transforms/record.h"
#include "pyflame_vision/transforms/transform.h"

namespace pyflame_vision::transforms {
namespace {

template <class Visit>
void for_each_size(Sample& sample, Visit visit) {
  sample.for_each_target([&](const Image& image) { visit(image.size()); });
  sample.for_each_boxes([&](const Boxes& boxes) { visit(boxes.canvas); });
  sample.for_each_points([&](const KeyPoints& points) { visit(points.canvas); });
}

}  // namespace

const Image* Sample::bare_target() const { return bare_target_among(images); }

Size Sample::size(std::string_view op) {
  std::optional<Size> shared;
  for_each_size(*this, [&](Size size) {
    if (shared && *shared != size)
      fail(op, "the sample holds ", has_annotations() ? "images and canvases" : "images",
           " of different sizes, ", *shared, " and ", size);
    shared = size;
  });
  if (!shared) fail<TypeError>(op, "the sample holds no image");
  return *shared;
}

void Sample::move(const Motion& motion, const Call& call) {
  move_by_size([&](Size /*size*/) { return motion; }, call);
}

void Sample::move_by_size(const std::function<Motion(Size)>& motion_for, const Call& call) {
  if (auto* recorder = dynamic_cast<Recorder*>(&call.random)) {
    std::optional<Size> first;
    for_each_size(*this, [&](Size size) { first = first.value_or(size); });
    if (first) recorder->note({*first, motion_for(*first)});
  }
  const auto move_one = [&](auto& marks) { apply_motion(motion_for(marks.canvas), marks); };
  for_each_boxes(move_one);
  for_each_points(move_one);
}

void Fill::spread_over_masks(Image& image) const {
  if (image.kind != Kind::mask || image.channels() != 1) return;
  const auto special = by_kind.find(Kind::mask);
  const int64_t count = std::ssize(special == by_kind.end() ? values : special->second);
  const Dims batch = image.graph.batch_shape();
  if (count == 1 || batch.empty() || batch[-1] != count) return;
  image.graph = graph::Graph(evaluate(image));
  image.has_channel_axis = true;
}

std::vector<double> Fill::resolve(std::string_view op, const Image& image) const {
  const auto special = by_kind.find(image.kind);
  std::vector<double> chosen = special == by_kind.end() ? values : special->second;
  if (chosen.size() == 1) chosen.resize(image.channels(), chosen[0]);
  if (std::ssize(chosen) != image.channels())
    fail(op, "the fill has ", chosen.size(), " values, but the image has ", image.channels(),
         " channels");
  if (!is_floating(image.dtype()) && image.dtype() != DType::boolean) {
    // torch lets -1 stand for the largest unsigned value, and users write ignore labels that way.
    const double largest = white_level(image.dtype());
    for (const double value : chosen)
      if (!(value >= -largest - 1 && value < largest + 1))
        fail(op, "the fill ", value, " does not fit in ", image.dtype());
  }
  return chosen;
}

}  // namespace pyflame_vision::transforms
