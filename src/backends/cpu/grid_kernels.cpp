#include <algorithm>

#include "backends/cpu/op_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/grid_kernels.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/gather-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pyflame_vision::backends::cpu::HWY_NAMESPACE {

#include "backends/shared/grid.inc"

template <int Taps>
HWY_INLINE void sample_anywhere(const GridRun<float>& run, const AxisTaps<Taps>& across,
                                const AxisTaps<Taps>& down, int at) {
  hn::Vec<Ints> rows[Taps], columns[Taps];
  for (int i = 0; i < Taps; ++i) {
    rows[i] = whole(down.safe[i]) * hn::Set(Ints(), run.row_stride);
    columns[i] = whole(across.safe[i]) * hn::Set(Ints(), run.column_stride);
  }
  for (int64_t c = 0; c < run.channels; ++c) {
    const float* plane = run.image + c * run.channel_stride;
    const Real value = grid_value(run.size, across, down, [&](int j, int i) HWY_ATTR {
      return Real(hn::GatherIndex(Floats(), plane, rows[j] + columns[i]));
    });
    store_up_to(value.v, Floats(), run.out + c * run.out_channel_stride + at, run.count - at);
  }
}

#if HWY_TARGET != HWY_SCALAR
template <int Taps>
HWY_INLINE void sample_inside(const GridRun<float>& run, Real x, Real y, int at) {
  const AxisTaps<Taps> across(x);
  const AxisTaps<Taps> down(y);
  const auto corner = index_of(down.safe[0], across.safe[0], run.row_stride);
  for (int64_t c = 0; c < run.channels; ++c) {
    const auto* plane = reinterpret_cast<const int32_t*>(run.image + c * run.channel_stride);
    hn::Vec<Ints> pair[2];
    const Real value = grid_value(run.size, across, down, [&](int j, int i) HWY_ATTR {
      if (i % 2 == 0) gather_pairs(plane + ptrdiff_t{j} * run.row_stride + i, corner, pair);
      return Real(hn::BitCast(Floats(), pair[i % 2]));
    });
    store_up_to(value.v, Floats(), run.out + c * run.out_channel_stride + at, run.count - at);
  }
}
#endif

template <int Taps>
HWY_FLATTEN bool sample_run(const GridRun<float> run,
                            float largest) {  // NOLINT: a copy cannot alias.
  constexpr int kLanes = hn::MaxLanes(Floats());
  const GridAxis across(run.rule, run.size.width);
  const GridAxis down(run.rule, run.size.height);
  // Reflecting rounds even a position that is inside.
  [[maybe_unused]] const bool has_shortcut =
      run.column_stride == 1 &&
      (Taps == 4 || run.rule.padding != ops::GridSample::Padding::reflection);
  for (int at = 0; at < run.count; at += kLanes) {
    const float* pairs = run.grid + 2 * ptrdiff_t{at};
    float last[2 * kLanes];
    if (run.count - at < kLanes) {
      std::fill(std::copy_n(pairs, 2 * (run.count - at), last), std::end(last), 0.0F);
      pairs = last;
    }
    Real x, y;
    hn::LoadInterleaved2(Floats(), pairs, x.v, y.v);
    const auto bound = hn::Set(Floats(), largest);
    if (!hn::AllTrue(Floats(), hn::And(hn::Abs(x.v) <= bound, hn::Abs(y.v) <= bound))) return false;
    x = across.position(x);
    y = down.position(y);
#if HWY_TARGET != HWY_SCALAR
    if constexpr (Taps > 1) {
      if (has_shortcut && are_well_inside<Taps>(x, y, run.size)) {
        sample_inside<Taps>(run, x, y, at);
        continue;
      }
    }
#endif
    sample_anywhere(run, across.taps<Taps>(x), down.taps<Taps>(y), at);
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
