#include "transforms/resize_taps.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "pyflame_vision/graph/plan_cache.h"

// `Real` is the type in which torch computes a table: double for uint8 images, float for floats.
// Where a line mixes in a double or fuses a multiply-add, it does so to land on torch's bits.

namespace pyflame_vision::transforms {
namespace {

using graph::Summation;
using graph::TapTable;

template <class Real>
struct Weights {
  int stride = 0;
  std::vector<int> first;
  std::vector<int> count;
  std::vector<Real> values;

  Weights(int outputs, int most_taps)
      : stride(most_taps),
        first(outputs),
        count(outputs),
        values(size_t{1} * outputs * most_taps) {}
  Real* row(int i) { return &values[size_t{1} * i * stride]; }
};

double sinc(double x) {
  return x == 0 ? 1 : std::sin(x * std::numbers::pi) / (x * std::numbers::pi);
}

int round_half_up(double x) { return static_cast<int>(std::floor(x + 0.5)); }

double radius_of(InterpolationMode mode) {
  if (mode == InterpolationMode::box) return 0.5;
  if (mode == InterpolationMode::bicubic) return 2;
  return mode == InterpolationMode::lanczos ? 3 : 1;
}

// Keys' cubic with a = -0.5.
template <class Real>
Real smooth_cubic(Real x) {
  if (x < 1) return std::fma(std::fma(Real(1.5), x, Real(-2.5)) * x, x, Real(1));
  if (x >= 2) return 0;
  return std::fma(std::fma(std::fma(Real(-0.5), x, Real(2.5)), x, Real(-4)), x, Real(2));
}

// Keys' cubic with a = -0.75, within and beyond one pixel.
template <class Real>
Real sharp_cubic_near(Real x) {
  return (Real(1.25) * x - Real(2.25)) * x * x + 1;
}

template <class Real>
Real sharp_cubic_far(Real x) {
  return std::fma(Real(-0.75) * x + Real(3.75), x, Real(-6)) * x + 3;
}

template <class Real>
Real kernel(InterpolationMode mode, Real offset) {
  const Real x = std::abs(offset);
  switch (mode) {
    case InterpolationMode::box: return offset > -0.5 && offset <= 0.5 ? 1 : 0;
    case InterpolationMode::bicubic: return smooth_cubic(x);
    case InterpolationMode::hamming:
      return x < 1 ? static_cast<Real>(sinc(x) * (0.54 + 0.46 * std::cos(x * std::numbers::pi)))
                   : 0;
    case InterpolationMode::lanczos: return x < 3 ? static_cast<Real>(sinc(x) * sinc(x / 3.0)) : 0;
    default: return x < 1 ? 1 - x : 0;
  }
}

template <class Real>
Weights<Real> antialiased(const AxisResize& axis) {
  const Real scale = static_cast<Real>(axis.input) / static_cast<Real>(axis.output);
  const Real stretch = std::max<Real>(scale, 1);
  const auto support = static_cast<Real>(radius_of(axis.mode) * stretch);
  const auto shrink = static_cast<Real>(1.0 / stretch);
  Weights<Real> taps(axis.output,
                     std::min(2 * static_cast<int>(std::ceil(support)) + 1, axis.input));
  for (int i = 0; i < axis.output; ++i) {
    const auto centre = static_cast<Real>(scale * (i + 0.5));
    const int first = std::clamp(round_half_up(centre - support), 0, axis.input - 1);
    const int end = std::min(round_half_up(centre + support), axis.input);
    taps.first[i] = first;
    taps.count[i] = std::clamp(end - first, 1, taps.stride);
    Real* row = taps.row(i);
    Real total = 0;
    for (int j = 0; j < taps.count[i]; ++j) {
      const double distance = (static_cast<Real>(first + j) - centre) + 0.5;
      row[j] = kernel(axis.mode, static_cast<Real>(distance * shrink));
      total += row[j];
    }
    for (int j = 0; j < taps.count[i] && total != 0; ++j) row[j] /= total;
  }
  return taps;
}

template <class Real>
Weights<Real> plain(const AxisResize& axis) {
  const bool cubic = axis.mode == InterpolationMode::bicubic;
  const int width = cubic ? 4 : 2;
  const Real scale = static_cast<Real>(axis.input) / static_cast<Real>(axis.output);
  Weights<Real> taps(axis.output, std::min(width, axis.input));
  for (int i = 0; i < axis.output; ++i) {
    Real x = std::fma(scale, static_cast<Real>(i + 0.5), Real(-0.5));
    if (!cubic) x = std::max<Real>(x, 0);
    const int left = std::min(static_cast<int>(std::floor(static_cast<float>(x))), axis.input - 1);
    const Real t = std::clamp<Real>(x - static_cast<Real>(left), 0, 1);
    const Real u = 1 - t;
    const auto weights = cubic ? std::array{sharp_cubic_far(t + 1), sharp_cubic_near(t),
                                            sharp_cubic_near(u), sharp_cubic_far(u + 1)}
                               : std::array<Real, 4>{u, t};
    // A tap outside the image adds its weight to the edge pixel.
    const auto position = [&](int j) {
      return std::clamp(left - (cubic ? 1 : 0) + j, 0, axis.input - 1);
    };
    taps.first[i] = position(0);
    taps.count[i] = position(width - 1) - position(0) + 1;
    for (int j = 0; j < width; ++j) taps.row(i)[position(j) - position(0)] += weights[j];
  }
  return taps;
}

// Copies the windows into a table whose stride is the widest of them.
template <class Real, class Stored, class Convert>
TapTable tabulate(const AxisResize& axis, Weights<Real> taps,
                  std::vector<Stored> TapTable::*weights, Convert convert) {
  TapTable table;
  table.name = std::string(name_of(axis.mode)) + (axis.antialias ? " antialiased" : "");
  table.stride = *std::max_element(taps.count.begin(), taps.count.end());
  (table.*weights).reserve(size_t{1} * axis.output * table.stride);
  for (int i = 0; i < axis.output; ++i)
    for (int j = 0; j < table.stride; ++j) (table.*weights).push_back(convert(taps.row(i)[j]));
  table.first = std::move(taps.first);
  table.count = std::move(taps.count);
  return table;
}

template <class Real>
Weights<Real> weights_for(const AxisResize& axis) {
  return axis.antialias ? antialiased<Real>(axis) : plain<Real>(axis);
}

TapTable build_fixed(const AxisResize& axis) {
  Weights<double> taps = weights_for<double>(axis);
  const double largest = *std::max_element(taps.values.begin(), taps.values.end());
  int shift = 22;
  while (0.5 + std::ldexp(largest, shift) >= 1 << 15) --shift;
  const double unit = std::ldexp(1.0, shift);
  TapTable table = tabulate(axis, std::move(taps), &TapTable::fixed_weights, [&](double weight) {
    return static_cast<int32_t>(weight * unit + std::copysign(0.5, weight));
  });
  table.summation = Summation::fixed16;
  table.shift = shift;
  return table;
}

TapTable build_float(const AxisResize& axis) {
  TapTable table = tabulate(axis, weights_for<float>(axis), &TapTable::weights,
                            [](float weight) { return weight; });
  table.summation = axis.antialias ? Summation::float_in_fours : Summation::float_second_first;
  return table;
}

graph::CacheKey key_of(const char* kind, const AxisResize& axis) {
  return graph::CacheKey(kind).add(axis.input, axis.output, axis.mode, axis.antialias);
}

}  // namespace

std::shared_ptr<const TapTable> fixed_resize_taps(const AxisResize& axis) {
  return graph::PlanCache::get<TapTable>(key_of("i16", axis), [&] { return build_fixed(axis); });
}

std::shared_ptr<const TapTable> float_resize_taps(const AxisResize& axis) {
  return graph::PlanCache::get<TapTable>(key_of("f32", axis), [&] { return build_float(axis); });
}

}  // namespace pyflame_vision::transforms
