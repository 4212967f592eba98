#include "pyflame_vision/transforms/record.h"

#include <utility>

#include "pyflame_vision/core/error.h"
#include "pyflame_vision/core/overloaded.h"
#include "transforms/annotations/coordinate_rows.h"
#include "transforms/warps/point_maps.h"

namespace pyflame_vision::transforms {
namespace {

using PointMap = std::function<void(double&, double&)>;

// `inset` is 1 for key points, whose flips count pixels and not edges.
PointMap undoing(const Move& move, int inset) {
  const double height = move.input.height;
  const double width = move.input.width;
  const auto linear = [](double x_scale, double x_shift, double y_scale, double y_shift) {
    return Homography{{x_scale, 0, x_shift, 0, y_scale, y_shift, 0, 0, 1}};
  };
  return std::visit(
      Overloaded{[&](const AffineMotion& affine) -> PointMap {
                   return Homography::forward(affine, move.input).inverse();
                 },
                 [](const PerspectiveMotion& perspective) -> PointMap {
                   return Homography::forward(perspective).inverse();
                 },
                 [&](const ElasticMotion& elastic) -> PointMap {
                   return [field = DisplacementField(elastic, move.input)](double& x, double& y) {
                     const auto offset = field.offset_at(field.pixel_at(x, y));
                     x += offset[0];
                     y += offset[1];
                   };
                 },
                 [&](const WindowMotion& window) -> PointMap {
                   return linear(1, window.rect.left, 1, window.rect.top);
                 },
                 [&](const FlipMotion& flip) -> PointMap {
                   return flip.horizontal ? linear(-1, width - inset, 1, 0)
                                          : linear(1, 0, -1, height - inset);
                 },
                 [&](const ResizeMotion& resize) -> PointMap {
                   return linear(width / resize.canvas.width, 0, height / resize.canvas.height, 0);
                 }},
      move.motion);
}

// Sets `canvas` to that of the source, and gives the way there.
PointMap way_back(const std::vector<Move>& moves, Size& canvas, int inset) {
  std::vector<PointMap> maps;
  for (size_t i = moves.size(); i-- > 0;) {
    if (moves[i].output() != canvas)
      fail("to_source", "the coordinates are on a ", canvas, " canvas, but recorded move ", i,
           " gave an image of ", moves[i].output());
    maps.push_back(undoing(moves[i], inset));
    canvas = moves[i].input;
  }
  return [maps = std::move(maps)](double& x, double& y) {
    for (const PointMap& map : maps) map(x, y);
  };
}

void round_to(Coordinates& coordinates, DType dtype) {
  if (!is_floating(dtype))
    for (double& value : coordinates.values) value = std::nearbyint(value);
  coordinates.cast(dtype);
}

bool runs_clockwise(const Numbers<double>& corners) {
  return (corners[2] - corners[0]) * (corners[7] - corners[1]) >=
         (corners[3] - corners[1]) * (corners[6] - corners[0]);
}

[[noreturn]] void fail_to_replay(const char* amount, const Record& record) {
  fail("replay", "this input needs ", amount, " draws than the ", record.words.size(),
       " that were recorded; some steps draw according to the image's size or its boxes");
}

}  // namespace

Boxes Record::to_source(Boxes boxes) const {
  const PointMap map = way_back(moves, boxes.canvas, 0);
  const BoxFormat format = boxes.format;
  const DType dtype = boxes.coordinates.dtype;
  boxes.coordinates.cast(DType::float64);
  boxes.convert(corner_format(format));
  edit_rows(boxes, [&]<class Real>(Numbers<Real>& box) {
    if constexpr (std::is_same_v<Real, double>) {
      if (!is_rotated(format)) return map_corners(box, false, map);
      for (int i = 0; i < 8; i += 2) map(box[i], box[i + 1]);
      if (!runs_clockwise(box)) rewind(box);
      box = enclosing_rectangle(box);
    }
  });
  boxes.clamp(boxes.clamping);
  boxes.convert(format);
  round_to(boxes.coordinates, dtype);
  return boxes;
}

KeyPoints Record::to_source(KeyPoints points) const {
  const PointMap map = way_back(moves, points.canvas, 1);
  Coordinates& coordinates = points.coordinates;
  const DType dtype = std::exchange(coordinates.dtype, DType::float64);
  for (size_t i = 0; i < coordinates.values.size(); i += 2)
    map(coordinates.values[i], coordinates.values[i + 1]);
  round_to(coordinates, dtype);
  return points;
}

uint32_t Recorder::next_word() { return record_.words.emplace_back(source_.next_word()); }

void Recorder::fill_words(std::span<uint32_t> words) {
  source_.fill_words(words);
  record_.words.insert(record_.words.end(), words.begin(), words.end());
}

std::optional<double> Recorder::exchange_spare_normal(std::optional<double> spare) {
  return record_.spare_normals.emplace_back(source_.exchange_spare_normal(spare));
}

void Recorder::yield_to(Random& own, const std::function<void(Random&)>& draw) {
  source_.yield_to(own, [&](Random& source) {
    Recorder inner(record_, source);
    draw(inner);
  });
}

uint32_t Replayer::next_word() {
  uint32_t word = 0;
  fill_words({&word, 1});
  return word;
}

void Replayer::fill_words(std::span<uint32_t> words) {
  if (words.size() > record_.words.size() - words_used_) fail_to_replay("more", record_);
  if (source_ != nullptr) source_->fill_words(words);
  std::copy_n(record_.words.data() + words_used_, words.size(), words.begin());
  words_used_ += words.size();
}

std::optional<double> Replayer::exchange_spare_normal(std::optional<double> spare) {
  if (spares_used_ == record_.spare_normals.size()) fail_to_replay("more", record_);
  if (source_ != nullptr) source_->exchange_spare_normal(spare);
  return record_.spare_normals[spares_used_++];
}

void Replayer::yield_to(Random& /*own*/, const std::function<void(Random&)>& draw) {
  in_step_with(nullptr, draw);
}

void Replayer::in_step_with(Random* source, const std::function<void(Random&)>& draw) {
  Random* const previous = std::exchange(source_, source);
  try {
    draw(*this);
  } catch (...) {
    source_ = previous;
    throw;
  }
  source_ = previous;
}

void Replayer::finish() const {
  if (words_used_ != record_.words.size()) fail_to_replay("fewer", record_);
}

}  // namespace pyflame_vision::transforms
