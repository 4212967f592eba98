// Warps and `grid_sample` as kernels of warp.csl. The positions and weights are the other back
// ends' own.

#include "backends/shared/scalar.h"
#include "cerebras/steps.h"

namespace pyflame_vision::backends::scalar {
#include "backends/shared/grid.inc"
}  // namespace pyflame_vision::backends::scalar

namespace pyflame_vision::cerebras {
namespace {

namespace precise = backends::precise;
namespace scalar = backends::scalar;

template <template <int> class AxisTaps, int Taps>
SampleAxis weighted(const AxisTaps<Taps>& taps) {
  SampleAxis axis{};
  for (int i = 0; i < Taps; ++i)
    axis.positions[i] = taps.inside[i] == 0 ? -1 : static_cast<int>(taps.safe[i]);
  if constexpr (Taps > 1) {
    const auto weights = taps.weights();
    std::copy(weights.begin(), weights.end(), axis.weights.begin());
  }
  return axis;
}

/// Pillow repeats the edge, for a pixel that is inside at all.
template <template <int> class AxisTaps, int Taps>
SampleAxis with_fraction(const AxisTaps<Taps>& taps, bool inside) {
  SampleAxis axis{{}, {static_cast<float>(taps.fraction)}};
  for (int i = 0; i < Taps; ++i) axis.positions[i] = inside ? static_cast<int>(taps.safe[i]) : -1;
  return axis;
}

/// The host finds the positions, as precisely as the other back ends do.
template <class AxisTaps, class Number>
auto locator(const graph::Warp& warp, bool pillow,
             void (*locate_row)(const graph::Warp&, int, Number*, Number*)) {
  return [=](int y, std::span<SampleAxis> down, std::span<SampleAxis> across) {
    std::vector<Number> xs(across.size()), ys(down.size());
    locate_row(warp, y, xs.data(), ys.data());
    for (size_t x = 0; x < xs.size(); ++x) {
      const AxisTaps rows(ys[x], warp.input.height), columns(xs[x], warp.input.width);
      const bool inside = rows.near_image * columns.near_image != 0;
      down[x] = pillow ? with_fraction(rows, inside) : weighted(rows);
      across[x] = pillow ? with_fraction(columns, inside) : weighted(columns);
    }
  };
}

template <int Taps>
Sampling sampling_of(const graph::Warp& warp, DType dtype) {
  const bool pillow = Taps > 1 && warp.rule == graph::Rule::pillow;
  const int weights = pillow ? 1 : Taps == 1 ? 0 : Taps;
  if (warp.in_doubles(dtype))
    return {Taps, weights, locator<precise::AxisTaps<Taps>>(warp, pillow, precise::locate_row)};
  return {Taps, weights, locator<scalar::AxisTaps<Taps>>(warp, pillow, scalar::locate_row)};
}

template <int Taps>
Sampling sampling_of(const graph::GridRule& rule, const Tensor& grid, Size input) {
  const scalar::GridAxis rows(rule, input.height), columns(rule, input.width);
  const auto locate = [=](int y, std::span<SampleAxis> down, std::span<SampleAxis> across) {
    const float* points = grid.select(0, y).data<float>();
    for (size_t x = 0; x < across.size(); ++x) {
      across[x] = weighted(columns.taps<Taps>(columns.position<Taps>(points[2 * x])));
      down[x] = weighted(rows.taps<Taps>(rows.position<Taps>(points[2 * x + 1])));
    }
  };
  return {Taps, Taps == 1 ? 0 : Taps, locate};
}

template <class... Arguments>
Sampling sampling_in(graph::Warp::Sampling mode, const Arguments&... arguments) {
  if (mode == graph::Warp::Sampling::nearest) return sampling_of<1>(arguments...);
  if (mode == graph::Warp::Sampling::bilinear) return sampling_of<2>(arguments...);
  return sampling_of<4>(arguments...);
}

Step sampling_step(Sampling sampling, const graph::ImageSpec& output, graph::Rule rule,
                   const std::vector<double>& fill, Job& job) {
  const bool nearest = sampling.taps == 1;
  std::vector<float> levels;
  for (const double value : fill.empty() ? std::vector{0.0} : fill)
    levels.push_back(static_cast<float>(nearest ? represent(value, output.dtype) : value));
  const Kernel kernel = nearest                       ? Kernel::warp_nearest
                        : rule == graph::Rule::pillow ? Kernel::warp_pillow
                                                      : Kernel::warp_weighted;
  std::vector<double> arguments{1.0 * sampling.taps, output.dtype == DType::uint8 ? 1.0 : 0.0,
                                fill.empty() ? 0.0 : 1.0, static_cast<double>(rule)};
  return {kernel, output, std::move(arguments), constants(job, std::move(levels)),
          std::move(sampling)};
}

}  // namespace

Step step_of(const graph::Warp& warp, const graph::ImageSpec& input, Job& job) {
  return sampling_step(sampling_in(warp.sampling, warp, input.dtype), warp.output(input), warp.rule,
                       warp.fill, job);
}

Step step_of(const graph::GridRule& rule, const Tensor& grid, const graph::ImageSpec& input,
             Job& job) {
  const Size size{static_cast<int>(grid.shape()[0]), static_cast<int>(grid.shape()[1])};
  return sampling_step(sampling_in(rule.mode, rule, grid, input.size),
                       {input.channels, size, DType::float32}, graph::Rule::v2, {}, job);
}

}  // namespace pyflame_vision::cerebras
