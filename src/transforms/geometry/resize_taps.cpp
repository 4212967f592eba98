#include "transforms/geometry/resize_taps.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "pyflame_vision/core/error.h"
#include "pyflame_vision/graph/plan_cache.h"

// `Real` is the type in which torch computes a table: float for float32 images, else double.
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

template <class Real>
Real pillows_cubic(Real x) {
  if (x < 1) return (Real(1.5) * x - Real(2.5)) * x * x + 1;
  return x < 2 ? (((x - 5) * x + 8) * x - 4) * Real(-0.5) : 0;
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

double sampled(const SampledKernel& kernel, double distance) {
  if (distance > kernel.radius) return 0;
  const size_t steps = kernel.values.size() - 1;
  const double position = distance / kernel.radius * static_cast<double>(steps);
  const size_t below = std::min(static_cast<size_t>(position), steps - 1);
  return std::lerp(kernel.values[below], kernel.values[below + 1],
                   position - static_cast<double>(below));
}

template <class Real>
Real kernel(const AxisResize& axis, Real offset) {
  const Real x = std::abs(offset);
  if (!axis.kernel.values.empty()) return static_cast<Real>(sampled(axis.kernel, x));
  switch (axis.mode) {
    case InterpolationMode::box: return offset > -0.5 && offset <= 0.5 ? 1 : 0;
    case InterpolationMode::bicubic: return axis.as_pillow ? pillows_cubic(x) : smooth_cubic(x);
    case InterpolationMode::hamming:
      if (x == 0) return 1;
      // Pillow writes these two constants as floats.
      return x < 1 ? static_cast<Real>(sinc(x) * (0.54F + 0.46F * std::cos(x * std::numbers::pi)))
                   : 0;
    case InterpolationMode::lanczos: return x < 3 ? static_cast<Real>(sinc(x) * sinc(x / 3.0)) : 0;
    default: return x < 1 ? 1 - x : 0;
  }
}

template <class Real>
Weights<Real> antialiased(const AxisResize& axis) {
  const Real scale = static_cast<Real>(axis.input) / static_cast<Real>(axis.output);
  const Real stretch = axis.antialias ? std::max<Real>(scale, 1) : 1;
  const double radius = axis.kernel.values.empty() ? radius_of(axis.mode) : axis.kernel.radius;
  const auto support = static_cast<Real>(radius * stretch);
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
      row[j] = kernel(axis, static_cast<Real>(distance * shrink));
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
TapTable tabulate(Weights<Real> taps, std::vector<Stored> TapTable::*weights, Convert convert) {
  TapTable table;
  table.stride = *std::max_element(taps.count.begin(), taps.count.end());
  (table.*weights).reserve(taps.count.size() * table.stride);
  for (int i = 0; i < std::ssize(taps.count); ++i)
    for (int j = 0; j < table.stride; ++j) (table.*weights).push_back(convert(taps.row(i)[j]));
  table.first = std::move(taps.first);
  table.count = std::move(taps.count);
  return table;
}

template <class Real>
TapTable quantise(std::string name, Weights<Real> taps, Summation summation) {
  // Beyond this gain a 32-bit sum could overflow. Only a kernel of the user's can come near it.
  constexpr double kMostGain = 2;
  for (int i = 0; i < std::ssize(taps.count); ++i) {
    double gain = 0;
    for (int j = 0; j < taps.count[i]; ++j) gain += std::max<double>(taps.row(i)[j], 0);
    if (!(gain > 0 && gain <= kMostGain))
      fail("resize", "the positive weights of '", name, "' sum to ", gain,
           " for an output pixel; they must sum to between 0 and ", kMostGain);
  }
  int shift = 22;
  const double largest = *std::max_element(taps.values.begin(), taps.values.end());
  while (summation == Summation::fixed16 && 0.5 + std::ldexp(largest, shift) >= 1 << 15) --shift;
  const double unit = std::ldexp(1.0, shift);
  std::vector<double> exact;
  if (summation == Summation::doubles)
    exact = tabulate(taps, &TapTable::double_weights, [](double weight) {
              return weight;
            }).double_weights;
  const bool fixed = summation == Summation::fixed16 || summation == Summation::fixed32;
  TapTable table =
      fixed ? tabulate(std::move(taps), &TapTable::fixed_weights,
                       [&](double weight) {
                         return static_cast<int32_t>(weight * unit + std::copysign(0.5, weight));
                       })
            : tabulate(std::move(taps), &TapTable::weights,
                       [](Real weight) { return static_cast<float>(weight); });
  table.double_weights = std::move(exact);
  table.name = std::move(name);
  table.summation = summation;
  table.shift = shift;
  return table;
}

template <class Real>
TapTable build_table(const AxisResize& axis, Summation summation) {
  const std::string name(axis.kernel.values.empty() ? name_of(axis.mode) : "custom kernel");
  if (axis.antialias) return quantise(name + " antialiased", antialiased<Real>(axis), summation);
  return quantise(name, axis.kernel.values.empty() ? plain<Real>(axis) : antialiased<Real>(axis),
                  summation);
}

}  // namespace

std::shared_ptr<const TapTable> resize_taps(const AxisResize& axis, TapFormat format) {
  graph::CacheKey key("t");
  key.add(axis.input, axis.output, axis.mode, axis.antialias, axis.as_pillow, format);
  if (!axis.kernel.values.empty())
    key.add(axis.kernel.radius, std::vector(axis.kernel.values.begin(), axis.kernel.values.end()));
  return graph::PlanCache::get<TapTable>(key, [&] {
    if (format == TapFormat::floats)
      return build_table<float>(
          axis, axis.antialias ? Summation::float_in_fours : Summation::float_second_first);
    if (format == TapFormat::doubles) return build_table<double>(axis, Summation::doubles);
    return build_table<double>(
        axis, format == TapFormat::torch_fixed ? Summation::fixed16 : Summation::fixed32);
  });
}

std::shared_ptr<const TapTable> taps_from_windows(std::string name,
                                                  const std::vector<TapWindow>& windows,
                                                  Summation summation) {
  size_t widest = 0;
  for (const TapWindow& window : windows) widest = std::max(widest, window.weights.size());
  Weights<double> taps(static_cast<int>(windows.size()), static_cast<int>(widest));
  for (int i = 0; i < std::ssize(windows); ++i) {
    taps.first[i] = windows[i].first;
    taps.count[i] = static_cast<int>(windows[i].weights.size());
    std::copy(windows[i].weights.begin(), windows[i].weights.end(), taps.row(i));
  }
  return std::make_shared<const TapTable>(quantise(std::move(name), std::move(taps), summation));
}

}  // namespace pyflame_vision::transforms
