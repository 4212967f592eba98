#include <algorithm>
#include <utility>

#include "backends/cpu/ops/op_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/ops/grid_kernels.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/gather-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pyflame_vision::backends::cpu::HWY_NAMESPACE {

#include "backends/shared/grid.inc"

template <int Taps>
HWY_INLINE void sample_anywhere(const GridRun<float>& run, const AxisTaps<Taps>& across,
                                const AxisTaps<Taps>& down, int at) {
  Offsets taps[Taps][Taps];
  for (int j = 0; j < Taps; ++j)
    for (int i = 0; i < Taps; ++i)
      taps[j][i] = whole(down.safe[j]) * hn::Set(Ints(), run.row_stride) +
                   whole(across.safe[i]) * hn::Set(Ints(), run.column_stride);
  for (int64_t c = 0; c < run.channels; ++c) {
    const float* plane = run.image + c * run.channel_stride;
    const Real value = grid_value(across, down, [&](int j, int i) HWY_ATTR {
      return Real(hn::BitCast(Floats(), taps[j][i].words(plane)));
    });
    store_up_to(value.v, Floats(), run.out + c * run.out_channel_stride + at, run.count - at);
  }
}

/// Positions whose corners are found together.
constexpr int kBatch = 256;

/// A whole vector of positions whose taps are all inside the image.
struct InnerVector {
  Real x;
  Real y;
  Offsets corner;
  int at;
};

template <int Taps, bool Planar>
HWY_INLINE void sample_inside(const GridRun<float>& run, std::span<const InnerVector> vectors) {
  for (int64_t c = 0; c < run.channels; ++c) {
    const float* plane = run.image + c * run.channel_stride;
    float* out = run.out + c * run.out_channel_stride;
    for (const InnerVector& vector : vectors) {
      __builtin_prefetch(out + vector.at + kBatch, 1);
      [[maybe_unused]] hn::Vec<Ints> pair[2];
      const auto fetch = [&](int j, int i) HWY_ATTR {
        const float* row = plane + ptrdiff_t{j} * run.row_stride;
#if HWY_TARGET != HWY_SCALAR
        if constexpr (Planar && Taps > 1) {
          if (i % 2 == 0) vector.corner.pairs(row + i, pair);
          return Real(hn::BitCast(Floats(), pair[i % 2]));
        }
#endif
        return Real(
            hn::BitCast(Floats(), vector.corner.words(row + ptrdiff_t{i} * run.column_stride)));
      };
      const Real value =
          inner_grid_value(AxisTaps<Taps>(vector.x), AxisTaps<Taps>(vector.y), fetch);
      hn::StoreU(value.v, Floats(), out + vector.at);
    }
  }
}

// From a grid value to a pixel is one long chain, too long for the processor to overlap with the
// next. So the positions of many vectors are found first, and then read a channel at a time.
template <int Taps>
HWY_FLATTEN bool sample_run(const GridRun<float>& given, float largest) {
  constexpr int kLanes = hn::MaxLanes(Floats());
  const GridRun<float> run = given;  // The stores cannot alias a copy.
  const GridAxis across(run.rule, run.size.width);
  const GridAxis down(run.rule, run.size.height);
  std::array<InnerVector, kBatch / kLanes> inner;
  size_t waiting = 0;
  for (int at = 0; at < run.count; at += kLanes) {
    const float* pairs = run.grid + 2 * ptrdiff_t{at};
    __builtin_prefetch(pairs + ptrdiff_t{2} * kBatch);
    const bool is_whole = run.count - at >= kLanes;
    float last[2 * kLanes];
    if (!is_whole) {
      std::fill(std::copy_n(pairs, 2 * (run.count - at), last), std::end(last), 0.0F);
      pairs = last;
    }
    Real x, y;
    hn::LoadInterleaved2(Floats(), pairs, x.v, y.v);
    const auto bound = hn::Set(Floats(), largest);
    if (!hn::AllTrue(Floats(), hn::And(hn::Abs(x.v) <= bound, hn::Abs(y.v) <= bound))) return false;
    x = across.position<Taps>(x);
    y = down.position<Taps>(y);
    if (is_whole && are_well_inside<std::max(Taps, 2)>(x, y, run.size)) {
      const auto first = [](Real position, int stride) HWY_ATTR {
        const Real tap =
            Taps == 1 ? position : AxisTaps<Taps>(position).safe[0];  // `whole` rounds.
        return whole(tap) * hn::Set(Ints(), stride);
      };
      inner[waiting++] = {x, y, first(y, run.row_stride) + first(x, run.column_stride), at};
    } else if (run.rule.padding == graph::GridRule::Padding::zeros &&
               are_all_outside(x, y, run.size)) {
      for (int64_t c = 0; c < run.channels; ++c)
        store_up_to(hn::Zero(Floats()), Floats(), run.out + c * run.out_channel_stride + at,
                    run.count - at);
    } else {
      sample_anywhere(run, across.taps<Taps>(x), down.taps<Taps>(y), at);
    }
    if (waiting < inner.size() && at + kLanes < run.count) continue;
    const std::span found(inner.data(), std::exchange(waiting, 0));
    run.column_stride == 1 ? sample_inside<Taps, true>(run, found)
                           : sample_inside<Taps, false>(run, found);
  }
  return true;
}

bool sample_by_mode(const GridRun<float>& run, float largest) {
  static constexpr std::array kByMode{sample_run<1>, sample_run<2>, sample_run<4>};
  return kByMode[static_cast<int>(run.rule.mode)](run, largest);
}

}  // namespace pyflame_vision::backends::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pyflame_vision::backends::cpu {

HWY_EXPORT(sample_by_mode);

bool sample_grid(const GridRun<float>& run, float largest) {
  return HWY_DYNAMIC_DISPATCH(sample_by_mode)(run, largest);
}

}  // namespace pyflame_vision::backends::cpu
#endif
