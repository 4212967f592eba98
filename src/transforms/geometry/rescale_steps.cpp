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

DrawnSize as_drawn(Size size) { return {{size.height, size.width}}; }

template <class Step>
Resize resize_to(std::pair<int, int> size, const Step& step) {
  return {{size.first, size.second}, step.interpolation, std::nullopt, step.antialias};
}

}  // namespace

void ScaleJitter::check() const {
  for (const int side : target_size.both()) check_length(kName, "target_size", side);
  check_factors(kName, "scale_range", scale_range, 0);
}

DrawnSize ScaleJitter::draw(Sample& sample, const Call& call) const {
  const Size input = sample.size(kName);
  const double fit = std::min(static_cast<double>(target_size[1]) / input.height,
                              static_cast<double>(target_size[0]) / input.width);
  return as_drawn(scaled_in_float(kName, input,
                                  static_cast<float>(fit) * draw_factor(scale_range, call.random)));
}

Resize ScaleJitter::with(const Draws& draws) const { return resize_to(draws.size, *this); }

void RandomShortestSize::check() const {
  if (min_size.empty()) fail(kName, "min_size is empty");
  for (const int side : min_size) check_length(kName, "min_size", side);
  if (max_size) check_length(kName, "max_size", *max_size);
}

DrawnSize RandomShortestSize::draw(Sample& sample, const Call& call) const {
  const Size input = sample.size(kName);
  const auto [shorter, longer] = std::minmax(input.height, input.width);
  double factor =
      static_cast<double>(min_size[call.random.integer(0, std::ssize(min_size))]) / shorter;
  if (max_size) factor = std::min(factor, static_cast<double>(*max_size) / longer);
  return as_drawn(whole_size(kName, input.height * factor, input.width * factor));
}

Resize RandomShortestSize::with(const Draws& draws) const { return resize_to(draws.size, *this); }

void RandomResize::check() const {
  check_length(kName, "min_size", min_size);
  if (max_size <= min_size)
    fail(kName, "max_size = ", max_size, " must be greater than min_size = ", min_size);
}

RandomResize::Draws RandomResize::draw(Sample& /*sample*/, const Call& call) const {
  return {{static_cast<int>(call.random.integer(min_size, max_size))}};
}

Resize RandomResize::with(const Draws& draws) const {
  return {draws.size, interpolation, std::nullopt, antialias};
}

void RandomZoomOut::check() const {
  check_factors(kName, "side_range", side_range, 1);
  check_probability(kName, p);
}

RandomZoomOut::Draws RandomZoomOut::draw(Sample& sample, const Call& call) const {
  const Size input = sample.size(kName);
  Random& random = call.random;
  const Size canvas = scaled_in_float(kName, input, draw_factor(side_range, random));
  const int across = canvas.width - input.width;
  const int down = canvas.height - input.height;
  const auto left = static_cast<int>(static_cast<float>(across) * random.unit());
  const auto top = static_cast<int>(static_cast<float>(down) * random.unit());
  return {{left, top, across - left, down - top}};
}

Pad RandomZoomOut::with(const Draws& draws) const { return {Padding::of(draws.padding), fill}; }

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

Letterbox::Draws Letterbox::draw(Sample& sample, const Call& /*call*/) const {
  const Rect rect = locate(sample.size(kName));
  return {{rect.height, rect.width},
          {rect.left, rect.top, size.width - rect.right(), size.height - rect.bottom()}};
}

std::pair<Resize, Pad> Letterbox::with(const Draws& draws) const {
  Pad pad{Padding::of(draws.padding), fill};
  pad.fill.by_kind.try_emplace(Kind::mask, std::vector<double>{0});
  return {resize_to(draws.size, *this), std::move(pad)};
}

}  // namespace pyflame_vision::transforms
