#include "pyflame_vision/transforms/perspective.h"

#include <cmath>

#include "transforms/checks.h"
#include "transforms/warps/warp_image.h"

namespace pyflame_vision::transforms {
namespace {

using Equations = std::array<std::array<double, 9>, 8>;

// Gauss-Jordan elimination with partial pivoting.
std::optional<std::array<double, 8>> solution_of(Equations rows) {
  for (int i = 0; i < 8; ++i) {
    std::swap(rows[i],
              *std::max_element(rows.begin() + i, rows.end(), [i](const auto& a, const auto& b) {
                return std::abs(a[i]) < std::abs(b[i]);
              }));
    if (!(std::abs(rows[i][i]) > 1e-9)) return std::nullopt;
    for (int other = 0; other < 8; ++other) {
      const double factor = other == i ? 0 : rows[other][i] / rows[i][i];
      for (int j = i; j < 9; ++j) rows[other][j] -= factor * rows[i][j];
    }
  }
  std::array<double, 8> solution;
  for (int i = 0; i < 8; ++i) solution[i] = static_cast<float>(rows[i][8] / rows[i][i]);
  return solution;
}

std::optional<std::array<double, 8>> try_solve(const Corners& start, const Corners& end) {
  Equations rows;
  for (size_t i = 0; i < 4; ++i) {
    const auto [x, y] = end[i];
    const auto [u, v] = start[i];
    rows[2 * i] = {x, y, 1, 0, 0, 0, -u * x, -u * y, u};
    rows[2 * i + 1] = {0, 0, 0, x, y, 1, -v * x, -v * y, v};
  }
  return solution_of(rows);
}

}  // namespace

std::array<double, 8> Perspective::solve(const Corners& start, const Corners& end) {
  if (const auto solution = try_solve(start, end)) return *solution;
  fail("perspective",
       "no perspective moves these start points to these end points; three lie on a line");
}

void Perspective::check() const {
  check_warp_mode("perspective", interpolation);
  for (const double value : coefficients) check_finite("perspective", "a coefficient", value);
}

void Perspective::apply(Sample& sample, const Call& call) const {
  sample.move(PerspectiveMotion{coefficients}, call);
  sample.for_each_target([&](Image& image) {
    const graph::Warp warp{.input = image.size(),
                           .canvas = image.size(),
                           .to_source = coefficients,
                           .projective = true};
    warp_image("perspective", image, warp, interpolation, fill, call);
  });
}

void RandomPerspective::check() const {
  check_probability(kName, p);
  check_warp_mode(kName, interpolation);
  if (!(distortion_scale >= 0 && distortion_scale <= 1))
    fail(kName, "distortion_scale is ", distortion_scale, "; it must be between 0 and 1");
}

RandomPerspective::Draws RandomPerspective::draw(Sample& sample, const Call& call) const {
  const Size input = sample.size(kName);
  Random& random = call.random;
  const double right = input.width - 1;
  const double bottom = input.height - 1;
  const Corners start{{{0, 0}, {right, 0}, {right, bottom}, {0, bottom}}};
  const auto moved = [&](bool from_far_edge, int side) {
    const int choices = static_cast<int>(distortion_scale * (side >> 1)) + 1;
    return static_cast<double>(from_far_edge ? random.integer(side - choices, side)
                                             : random.integer(0, choices));
  };
  Corners end;
  for (int i = 0; i < 4; ++i) {
    end[i][0] = moved(i == 1 || i == 2, input.width);
    end[i][1] = moved(i >= 2, input.height);
  }
  const auto coefficients = try_solve(start, end);
  if (!coefficients) call.note("applied", false);
  return {coefficients, start, end};
}

std::optional<Perspective> RandomPerspective::with(const Draws& draws) const {
  if (!draws.coefficients) return std::nullopt;
  return Perspective{*draws.coefficients, interpolation, fill};
}

}  // namespace pyflame_vision::transforms
