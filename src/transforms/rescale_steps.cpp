#include "pyflame_vision/transforms/rescale_steps.h"

#include <cmath>

#include "graph/pending_size.h"
#include "transforms/checks.h"

namespace pyflame_vision::transforms {
namespace {

// Truncates, but never down to an empty side.
Size whole_size(const char* op, double height, double width) {
  const auto side = [](double length) {
    return static_cast<int64_t>(std::clamp(length, 1.0, 1e15));
  };
  graph::check_pending_size(op, side(height), side(width));
  return {static_cast<int>(side(height)), static_cast<int>(side(width))};
}

Size scaled_in_float(const char* op, Size size, float factor) {
  return whole_size(op, static_cast<float>(size.height) * factor,
                    static_cast<float>(size.width) * factor);
}

// Rounds twice, where `Random::uniform` rounds once.
float draw_factor(const std::array<double, 2>& range, Random& random) {
  return static_cast<float>(range[0]) + random.unit() * static_cast<float>(range[1] - range[0]);
}

void check_factors(const char* op, const char* name, const std::array<double, 2>& range,
                   int least) {
  if (!(range[0] >= least && range[0] <= range[1] && range[1] <= Limits::kLargestSide))
    fail(op, name, " is (", range[0], ", ", range[1], "); it needs ", least,
         " <= min <= max <= ", Limits::kLargestSide);
}

void check_length(const char* op, const char* name, int length) {
  if (length < 1) fail(op, name, " must be positive, got ", length);
}

template <class Step>
void resize_as_drawn(const Step& step, Sample& sample, const Call& call) {
  const Size size = step.draw(sample.size(Step::kName), call.random);
  call.note("size", size.height, size.width);
  Resize{{size.height, size.width}, step.interpolation, std::nullopt, step.antialias}.apply(sample,
                                                                                            call);
}

}  // namespace

void ScaleJitter::check() const {
  for (const int side : target_size) check_length(kName, "target_size", side);
  check_factors(kName, "scale_range", scale_range, 0);
}

Size ScaleJitter::draw(Size input, Random& random) const {
  const double fit = std::min(static_cast<double>(target_size[1]) / input.height,
                              static_cast<double>(target_size[0]) / input.width);
  return scaled_in_float(kName, input, static_cast<float>(fit) * draw_factor(scale_range, random));
}

void ScaleJitter::apply(Sample& sample, const Call& call) const {
  resize_as_drawn(*this, sample, call);
}

void RandomShortestSize::check() const {
  if (min_size.empty()) fail(kName, "min_size is empty");
  for (const int side : min_size) check_length(kName, "min_size", side);
  if (max_size) check_length(kName, "max_size", *max_size);
}

Size RandomShortestSize::draw(Size input, Random& random) const {
  const auto [shorter, longer] = std::minmax(input.height, input.width);
  double factor = static_cast<double>(min_size[random.integer(0, std::ssize(min_size))]) / shorter;
  if (max_size) factor = std::min(factor, static_cast<double>(*max_size) / longer);
  return whole_size(kName, input.height * factor, input.width * factor);
}

void RandomShortestSize::apply(Sample& sample, const Call& call) const {
  resize_as_drawn(*this, sample, call);
}

void RandomResize::check() const {
  check_length(kName, "min_size", min_size);
  if (max_size <= min_size)
    fail(kName, "max_size = ", max_size, " must be greater than min_size = ", min_size);
}

void RandomResize::apply(Sample& sample, const Call& call) const {
  const auto size = static_cast<int>(call.random.integer(min_size, max_size));
  call.note("size", size);
  Resize{{size}, interpolation, std::nullopt, antialias}.apply(sample, call);
}

void RandomZoomOut::check() const {
  check_factors(kName, "side_range", side_range, 1);
  check_probability(kName, p);
}

Padding RandomZoomOut::draw(Size input, Random& random) const {
  const Size canvas = scaled_in_float(kName, input, draw_factor(side_range, random));
  const int across = canvas.width - input.width;
  const int down = canvas.height - input.height;
  const auto left = static_cast<int>(static_cast<float>(across) * random.unit());
  const auto top = static_cast<int>(static_cast<float>(down) * random.unit());
  return {left, top, across - left, down - top};
}

void RandomZoomOut::apply(Sample& sample, const Call& call) const {
  if (!call.applies(p)) return;
  const Padding padding = draw(sample.size(kName), call.random);
  call.note("padding", padding.left, padding.top, padding.right, padding.bottom);
  Pad{padding, fill}.apply(sample, call);
}

void Letterbox::check() const { check_image_size(kName, size.height, size.width); }

Rect Letterbox::locate(Size input) const {
  double factor = std::min(static_cast<double>(size.height) / input.height,
                           static_cast<double>(size.width) / input.width);
  if (!scale_up) factor = std::min(factor, 1.0);
  const auto [height, width] = whole_size(kName, std::nearbyint(input.height * factor),
                                          std::nearbyint(input.width * factor));
  if (!center) return {0, 0, height, width};
  return {(size.height - height) / 2, (size.width - width) / 2, height, width};
}

void Letterbox::apply(Sample& sample, const Call& call) const {
  const Rect rect = locate(sample.size(kName));
  Resize{{rect.height, rect.width}, interpolation, std::nullopt, antialias}.apply(sample, call);
  Pad pad{{rect.left, rect.top, size.width - rect.right(), size.height - rect.bottom()}, fill};
  pad.fill.by_kind.try_emplace(Kind::mask, std::vector<double>{0});
  pad.apply(sample, call);
}

}  // namespace pyflame_vision::transforms
