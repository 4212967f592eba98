#include "backends/reference/nodes.h"

#include <algorithm>
#include <cstring>

#include "backends/shared/reduction.h"
#include "backends/shared/scalar.h"
#include "pyflame_vision/core/overloaded.h"

namespace pyflame_vision::backends::reference {
namespace {

std::byte* address(const Tensor& image, int c, int y, int x) {
  return image.bytes() + c * image.byte_stride(0) + y * image.byte_stride(1) +
         x * image.byte_stride(2);
}

double value(const Tensor& image, int c, int y, int x) {
  return load_value(address(image, c, y, x), image.dtype());
}

template <class Visit>
void for_each_value(const Tensor& image, Visit visit) {
  for (int y = 0; y < image.shape()[1]; ++y)
    for (int x = 0; x < image.shape()[2]; ++x)
      for (int c = 0; c < image.shape()[0]; ++c) visit(c, y, x, address(image, c, y, x));
}

template <class Tap>
double fixed_sum(const graph::Filter& filter, int i, Tap tap) {
  const int shift = filter.table->shift;
  int64_t sum = int64_t{1} << (shift - 1);
  for (int j = 0; j < filter.count(i); ++j)
    sum += static_cast<int64_t>(tap(j)) * filter.fixed_weights(i)[j];
  return static_cast<double>(std::clamp<int64_t>(sum >> shift, 0, 255));
}

template <class Tap>
double float_sum(const graph::Filter& filter, int i, Tap tap) {
  const auto order = graph::SumOrder::of(filter.table->summation, filter.count(i));
  const float* weights = filter.weights(i);
  float sum = tap(order.start) * weights[order.start];
  for (int j = 0; j < filter.count(i); ++j) {
    if (j == order.start) continue;
    sum = j <= order.last_unfused ? sum + tap(j) * weights[j] : std::fma(tap(j), weights[j], sum);
  }
  return sum;
}

template <class Tap>
double double_sum(const graph::Filter& filter, int i, Tap tap) {
  double sum = 0;
  for (int j = 0; j < filter.count(i); ++j) sum += tap(j) * filter.double_weights(i)[j];
  return sum;
}

float float_at(const Tensor& image, int c, int y, int x) {
  return static_cast<float>(value(image, c, y, x));
}

void copy_value(const Tensor& image, int c, int y, int x, std::byte* to) {
  std::memcpy(to, address(image, c, y, x), size_of(image.dtype()));
}

void sample(const graph::Warp& warp, const Tensor& in, int c, float x, float y, std::byte* to) {
  if (warp.sampling == graph::Warp::Sampling::nearest) {
    const scalar::AxisTaps<1> across(x, warp.input.width);
    const scalar::AxisTaps<1> down(y, warp.input.height);
    if (across.inside[0] * down.inside[0] == 0) return store_value(warp.fill_of(c), in.dtype(), to);
    return copy_value(in, c, static_cast<int>(down.safe[0]), static_cast<int>(across.safe[0]), to);
  }
  const auto fetch = [&](float row, float column) {
    return std::array{float_at(in, c, static_cast<int>(row), static_cast<int>(column))};
  };
  scalar::with_sampler(warp, [&]<int Taps, bool Pillow>() {
    store_value(
        scalar::interpolate<Taps, Pillow>(scalar::Sampler<1>(warp, c), in.dtype() == DType::uint8,
                                          {x, warp.input.width}, {y, warp.input.height}, fetch)[0],
        in.dtype(), to);
  });
}

void warp_in_doubles(const graph::Warp& warp, const Tensor& in, const Tensor& out) {
  std::vector<double> xs(warp.window.width), ys(warp.window.width);
  for_each_value(out, [&](int c, int y, int x, std::byte* to) {
    if (c == 0 && x == 0) precise::locate_row(warp, y, xs.data(), ys.data());
    const auto read = [&](int row, int column) { return value(in, c, row, column); };
    store_value(precise::sample(warp, c, in.dtype() == DType::uint8, xs[x], ys[x], read),
                in.dtype(), to);
  });
}

}  // namespace

void compute(const graph::Remap& remap, const Tensor& in, const Tensor& out) {
  const Tensor turned = remap.transpose ? in.move_axis(1, 2) : in;
  for_each_value(out, [&](int c, int y, int x, std::byte* to) {
    const int row = remap.rows[y];
    const int column = remap.columns[x];
    if (row == graph::AxisMap::kFill || column == graph::AxisMap::kFill)
      store_value(remap.fill[c], out.dtype(), to);
    else
      copy_value(turned, c, row, column, to);
  });
}

void compute(const graph::Filter& filter, const Tensor& in, const Tensor& out) {
  const bool across = filter.axis == graph::Axis::x;
  for_each_value(out, [&](int c, int y, int x, std::byte* to) {
    const int i = across ? x : y;
    const auto exact = [&](int j) {
      const int position = filter.first(i) + j;
      return across ? value(in, c, y, position) : value(in, c, position, x);
    };
    if (in.dtype() == DType::float64)
      return store_value(double_sum(filter, i, exact), in.dtype(), to);
    const auto tap = [&](int j) { return static_cast<float>(exact(j)); };
    const bool fixed = filter.table->is_fixed();
    store_value(fixed ? fixed_sum(filter, i, tap) : float_sum(filter, i, tap), out.dtype(), to);
  });
}

void compute(const graph::Warp& warp, const Tensor& in, const Tensor& out) {
  if (warp.in_doubles(in.dtype())) return warp_in_doubles(warp, in, out);
  std::vector<float> xs(warp.window.width);
  std::vector<float> ys(warp.window.width);
  for_each_value(out, [&](int c, int y, int x, std::byte* to) {
    if (c == 0 && x == 0) scalar::locate_row(warp, y, xs.data(), ys.data());
    sample(warp, in, c, xs[x], ys[x], to);
  });
}

void compute(const graph::Reduce& reduce, const Tensor& in, const Tensor& out) {
  const Tensor planar = in.clone();
  for (int c = 0; c < in.shape()[0]; ++c) {
    Reduction reduction(reduce, in.dtype());
    for (int y = 0; y < reduce.input.height; ++y) reduction.add_row(y, address(planar, c, y, 0));
    reduction.finish(address(out, c, 0, 0));
  }
}

void compute(const graph::Point& point, const Tensor& in, const Tensor& operand,
             const Tensor& out) {
  const auto channels = static_cast<int>(in.shape()[0]);
  const bool in_doubles = in.dtype() == DType::float64;
  for_each_value(out, [&](int c, int y, int x, std::byte* to) {
    const auto put = [&](double result) { store_value(result, out.dtype(), to); };
    const auto exact = [&](int k) { return value(in, k, y, x); };
    const auto channel = [&](int k) { return static_cast<float>(exact(k)); };
    std::visit(
        Overloaded{
            [&](const graph::PerChannel auto& op) {
              put(op.map(value(in, c, y, x), c, in.dtype()));
            },
            [&](const graph::Premultiply& op) {
              const auto alpha = static_cast<int>(channel(channels - 1));
              put(c == channels - 1 ? alpha : op.apply(static_cast<int>(channel(c)), alpha));
            },
            [&](const graph::SelectChannels& op) { copy_value(in, op.sources[c], y, x, to); },
            [&](const graph::ColorFormula& op) {
              const auto pick = [&](const auto& p) { return std::array{p.r, p.g, p.b}[c]; };
              put(c >= 3 ? exact(c)
                  : in_doubles
                      ? pick(precise::apply_formula(op, {exact(0), exact(1), exact(2)}))
                      : pick(scalar::apply_formula(op, {channel(0), channel(1), channel(2)})));
            },
            [&](const graph::ColorMatrix& op) {
              double sum = op.offsets[c];
              for (int k = 0; k < channels; ++k) {
                const double weight = op.weights[c * channels + k];
                sum = in_doubles ? sum + exact(k) * weight
                                 : std::fma(channel(k), static_cast<float>(weight),
                                            static_cast<float>(sum));
              }
              put(sum);
            },
            [&](const graph::Combine& op) {
              const int k = operand.shape()[0] == 1 ? 0 : c;
              const double second = value(operand, k, 0, static_cast<int>(operand.shape()[2] - 1));
              const double other =
                  point.ignores_position() ? value(operand, k, 0, 0) : value(operand, k, y, x);
              put(in_doubles ? precise::apply_combine(op, exact(c), other, second)
                             : scalar::apply_combine(op, channel(c), static_cast<float>(other),
                                                     static_cast<float>(second)));
            },
            [&](const graph::LookupInOperand&) {
              copy_value(operand, c, 0, static_cast<int>(channel(c)), to);
            },
            [&](const graph::Paste& op) {
              const Rect& r = op.rect;
              const bool covered = y >= r.top && y < r.bottom() && x >= r.left && x < r.right();
              covered ? copy_value(operand, c, y - r.top, x - r.left, to)
                      : copy_value(in, c, y, x, to);
            }},
        point.op);
  });
}

}  // namespace pyflame_vision::backends::reference
