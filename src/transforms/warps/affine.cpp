#include "pyflame_vision/transforms/affine.h"

#include <cmath>
#include <numbers>

#include "transforms/checks.h"
#include "transforms/warps/warp_image.h"

namespace pyflame_vision::transforms {
namespace {

double radians(double degrees) { return degrees * (std::numbers::pi / 180); }

graph::Warp warp_of(const AffineMotion& motion, Size input) {
  graph::Warp warp{input, motion.canvas};
  std::copy(motion.to_source.begin(), motion.to_source.end(), warp.to_source.begin());
  return warp;
}

// Completes the linear part so that `fixed`, moved by `shift`, shows `fixed`.
std::array<double, 6> about(const std::array<double, 4>& linear, Pair fixed, Pair shift) {
  const double x = -fixed[0] - shift[0];
  const double y = -fixed[1] - shift[1];
  const auto [a, b, c, d] = linear;
  return {a, b, a * x + b * y + fixed[0], c, d, c * x + d * y + fixed[1]};
}

Pair centre_of(Size size) { return {0.5 * size.width, 0.5 * size.height}; }

// The inverse of: shear along x, shear along y, turn, scale. The APIs round it differently, and
// Pillow's truncation shows that.
std::array<double, 6> source_map(const Affine& step, Size input, Api api) {
  const double turn = radians(step.angle);
  const double slant = std::tan(radians(step.shear[0]));
  const double tilt = radians(step.shear[1]);
  const auto slanted = [&](double value) {
    return api == Api::v1 ? value * slant / std::cos(tilt) : value / std::cos(tilt) * slant;
  };
  const double a = std::cos(turn - tilt) / std::cos(tilt);
  const double c = std::sin(turn - tilt) / std::cos(tilt);
  const double b = -slanted(std::cos(turn - tilt)) - std::sin(turn);
  const double d = -slanted(std::sin(turn - tilt)) + std::cos(turn);
  const Pair centre = step.center.value_or(centre_of(input));
  std::array m = about({d / step.scale, -b / step.scale, -c / step.scale, a / step.scale}, centre,
                       step.translate);
  if (api == Api::v1) return m;
  const double x = centre[0] + step.translate[0], y = centre[1] + step.translate[1];
  m[2] = centre[0] - m[0] * x - m[1] * y;
  m[5] = centre[1] - m[3] * x - m[4] * y;
  return m;
}

int turned_side(const double* row, Size input, bool as_pillow) {
  double low = INFINITY;
  double high = -INFINITY;
  for (const int y : {0, input.height}) {
    for (const int x : {0, input.width}) {
      double corner = row[0] * x + row[1] * y + row[2];
      if (!as_pillow)
        corner = std::trunc(static_cast<float>(corner) / 1e-4F) *
                 1e-4F;  // Rounding noise adds no pixel.
      low = std::min(low, corner);
      high = std::max(high, corner);
    }
  }
  return static_cast<int>(
      std::min<double>(std::ceil(high) - std::floor(low), Limits::kLargestSide + 1));
}

std::optional<graph::Remap> quarter_turns(double angle, Size size, bool expand) {
  using graph::AxisMap;
  const auto [height, width] = size;
  if (angle == 0) return graph::Remap::identity(size);
  if (angle == 180) return graph::Remap{AxisMap::mirror(height), AxisMap::mirror(width)};
  if (!expand && height != width) return std::nullopt;
  if (angle == 90) return graph::Remap{AxisMap::mirror(width), AxisMap::identity(height), true};
  if (angle == 270) return graph::Remap{AxisMap::identity(width), AxisMap::mirror(height), true};
  return std::nullopt;
}

double within_one_turn(double angle) { return angle - 360 * std::floor(angle / 360); }

// Python's round(value, 15). The product's own rounding often lands on a half; its error then says
// which side the true value is on.
double to_fifteen_places(double value) {
  const double scaled = value * 1e15;
  const double lost = std::fma(value, 1e15, -scaled);
  const bool is_false_tie = scaled - std::floor(scaled) == 0.5 && lost != 0;
  return (is_false_tie ? scaled + std::copysign(0.5, lost) : std::nearbyint(scaled)) / 1e15;
}

}  // namespace

void Affine::check() const {
  check_warp_mode("affine", interpolation);
  for (const double value : {angle, shear[0], shear[1]}) check_finite("affine", "an angle", value);
  for (const Pair& point : {translate, center.value_or(Pair{})})
    for (const double value : point) check_distance("affine", "a position", value);
  if (!(scale > 1e-9 && std::isfinite(scale)))
    fail("affine", "the scale is ", scale, "; it must be positive");
}

AffineMotion Affine::motion(Size input) const { return {source_map(*this, input, Api::v1), input}; }

void Affine::apply(Sample& sample, const Call& call) const {
  sample.move_by_size([&](Size size) { return motion(size); }, call);
  sample.for_each_target([&](Image& image) {
    warp_image("affine", image,
               warp_of({source_map(*this, image.size(), call.api), image.size()}, image.size()),
               interpolation, fill, call);
  });
}

void Rotate::check() const {
  Affine{.angle = angle, .interpolation = interpolation, .center = center}.check();
}

AffineMotion Rotate::motion(Size input, bool as_pillow) const {
  const double turn = radians(within_one_turn(angle));
  const double cosine = to_fifteen_places(std::cos(turn));
  const double sine = to_fifteen_places(std::sin(turn));
  AffineMotion result{
      about({cosine, -sine, sine, cosine}, center.value_or(centre_of(input)), {0, 0}), input, true};
  if (!expand) return result;
  // About any other point the image does not land at the canvas's corner, which is where
  // torchvision measures boxes from. They then follow the pixels' own map, as under `affine`.
  result.is_rotation = !center || *center == centre_of(input);
  auto& m = result.to_source;
  result.canvas = {turned_side(&m[3], input, as_pillow), turned_side(&m[0], input, as_pillow)};
  const double x = -0.5 * (result.canvas.width - input.width);
  const double y = -0.5 * (result.canvas.height - input.height);
  m[2] += m[0] * x + m[1] * y;
  m[5] += m[3] * x + m[4] * y;
  return result;
}

void Rotate::apply(Sample& sample, const Call& call) const {
  const auto motion_of = [&](Size size) {
    AffineMotion moved = motion(size, false);
    const bool transposes = expand && !center && std::abs(std::fmod(angle, 180)) == 90;
    if (transposes) moved.canvas = {size.width, size.height};
    return moved;
  };
  sample.move_by_size(motion_of, call);
  sample.for_each_target([&](Image& image) {
    if (within_one_turn(angle) == 0)
      image.graph.append_point(graph::Cast{image.dtype()});  // Still a copy.
    const bool copies = !center && !call.follows_v1_tensors(image);
    if (const auto remap =
            copies ? quarter_turns(within_one_turn(angle), image.size(), expand) : std::nullopt)
      return image.graph.append(*remap);
    warp_image("rotate", image,
               warp_of(motion(image.size(), call.follows_pillow(image)), image.size()),
               interpolation, fill, call);
  });
}

void RandomRotation::check() const {
  check_bounds(kName, "degrees", degrees, -kLargestFinite, kLargestFinite);
  Rotate{0, interpolation, expand, center}.check();
}

RandomRotation::Draws RandomRotation::draw(Sample& /*sample*/, const Call& call) const {
  return {call.random.uniform(degrees[0], degrees[1])};
}

Rotate RandomRotation::with(const Draws& draws) const {
  return {draws.angle, interpolation, expand, center, fill};
}

void RandomAffine::check() const {
  check_bounds(kName, "degrees", degrees, -kLargestFinite, kLargestFinite);
  for (const double share : translate.value_or(Pair{}))
    if (!(share >= 0 && share <= 1))
      fail(kName, "translate holds ", share, "; it must be between 0 and 1");
  if (scale) check_bounds(kName, "scale", *scale, 1e-6, kLargestFinite);
  if (shear.size() % 2 != 0 || shear.size() > 4)
    fail(kName, "shear has ", shear.size(), " values; it takes 2 or 4");
  for (size_t i = 0; i < shear.size(); i += 2)
    check_bounds(kName, "shear", {shear[i], shear[i + 1]}, -kLargestFinite, kLargestFinite);
  Affine{.interpolation = interpolation, .center = center}.check();
}

RandomAffine::Draws RandomAffine::draw(Sample& sample, const Call& call) const {
  const Size input = sample.size(kName);
  Random& random = call.random;
  const auto shift = [&](double most) {
    return static_cast<int>(std::nearbyint(random.uniform(-most, most)));
  };
  Draws draws{.angle = random.uniform(degrees[0], degrees[1])};
  if (translate) {
    draws.translate.first = shift((*translate)[0] * input.width);
    draws.translate.second = shift((*translate)[1] * input.height);
  }
  if (scale) draws.scale = random.uniform((*scale)[0], (*scale)[1]);
  if (shear.size() >= 2) draws.shear.first = random.uniform(shear[0], shear[1]);
  if (shear.size() == 4) draws.shear.second = random.uniform(shear[2], shear[3]);
  return draws;
}

Affine RandomAffine::with(const Draws& draws) const {
  const auto pixels = [](Shift shift) {
    return std::visit([](auto value) { return static_cast<double>(value); }, shift);
  };
  return {draws.angle,   {pixels(draws.translate.first), pixels(draws.translate.second)},
          draws.scale,   {draws.shear.first, draws.shear.second},
          interpolation, fill,
          center};
}

}  // namespace pyflame_vision::transforms
