#include "backends/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/warp_kernels.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/gather-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pyflame_vision::backends::cpu::HWY_NAMESPACE {
#if HWY_TARGET == HWY_SCALAR

const WarpKernels* warp_table() { return nullptr; }

#else

template <int Channels>
HWY_INLINE std::array<Real, Channels> channels_of(hn::Vec<Ints> words) {
  std::array<Real, Channels> pixel;
  for (int c = 0; c < Channels; ++c, words = hn::ShiftRight<8>(words))
    pixel[c] = hn::ConvertTo(Floats(), hn::And(words, hn::Set(Ints(), 255)));
  return pixel;
}

template <int Taps, bool Pillow, int Channels>
HWY_INLINE std::array<Real, Channels> sample_words(const Sampler<Channels>& sampler,
                                                   const int32_t* image, Real x, Real y) {
  const auto [height, width] = sampler.input;
  if (!are_well_inside<Taps>(x, y, sampler.input)) {
    const auto fetch = [image, stride = width](Real row, Real column) HWY_ATTR {
      return channels_of<Channels>(hn::GatherIndex(Ints(), image, index_of(row, column, stride)));
    };
    return interpolate<Taps, Pillow>(sampler, true, {x, width}, {y, height}, fetch);
  }
  const AxisTaps<Taps> across(x);
  const AxisTaps<Taps> down(y);
  const Offsets corner = index_of(down.safe[0], across.safe[0], width);
  hn::Vec<Ints> words[Taps * Taps];
#pragma GCC unroll 8
  for (int tap = 0; tap < Taps * Taps; tap += 2)
    corner.pairs(image + ptrdiff_t{tap / Taps} * width + tap % Taps, words + tap);
  int next = 0;  // `interpolate` asks row by row.
  return interpolate<Taps, Pillow>(sampler, true, across, down, [&](Real, Real) HWY_ATTR {
    return channels_of<Channels>(words[next++]);
  });
}

void nearest_indices(const graph::Warp& warp, const float* xs, const float* ys, int32_t* out) {
  const Size input = warp.input;
  fill_row(Ints(), out, warp.window.width, [&](int x) HWY_ATTR {
    const AxisTaps<1> across(load(Floats(), xs + x), input.width);
    const AxisTaps<1> down(load(Floats(), ys + x), input.height);
    return hn::IfThenElse(hn::RebindMask(Ints(), across.inside[0] * down.inside[0] == 0.0F),
                          hn::Set(Ints(), -1), index_of(down.safe[0], across.safe[0], input.width));
  });
}

void gather_words(const int32_t* image, const int32_t* indices, int32_t fill, int32_t* out,
                  int width) {
  for (int x = 0; x < width; ++x) out[x] = indices[x] < 0 ? fill : image[indices[x]];
}

template <int Taps, int Channels, bool Pillow>
HWY_FLATTEN void interpolate_bytes_row(const graph::Warp& warp, const int32_t* image, int first,
                                       const float* xs, const float* ys,
                                       int32_t* HWY_RESTRICT out) {
  const Sampler<Channels> sampler(warp, first);
  // `out` is scratch, so whole vectors may be written.
  for (int x = 0, count = warp.window.width; x < count; x += lanes(Ints())) {
    const auto pixel =
        sample_words<Taps, Pillow>(sampler, image, load(Floats(), xs + x), load(Floats(), ys + x));
    auto bytes = hn::Zero(Ints());
    for (int c = Channels - 1; c >= 0; --c)
      bytes = hn::Or(hn::ShiftLeft<8>(bytes),
                     hn::And(hn::BitCast(Ints(), (pixel[c] + 0x1p23F).v), hn::Set(Ints(), 255)));
    hn::StoreU(bytes, Ints(), out + x);
  }
}

void interpolate_bytes(const graph::Warp& warp, const int32_t* image, int first, int channels,
                       const float* xs, const float* ys, int32_t* out) {
  with_sampler(warp, [&]<int Taps, bool Pillow>() HWY_ATTR {
    static constexpr std::array kByChannels{
        interpolate_bytes_row<Taps, 1, Pillow>, interpolate_bytes_row<Taps, 2, Pillow>,
        interpolate_bytes_row<Taps, 3, Pillow>, interpolate_bytes_row<Taps, 4, Pillow>};
    kByChannels[channels - 1](warp, image, first, xs, ys, out);
  });
}

template <int Taps, bool Pillow>
HWY_FLATTEN void interpolate_floats_row(const graph::Warp& warp, const float* plane, int channel,
                                        const float* xs, const float* ys, float* HWY_RESTRICT out) {
  const int width = warp.input.width;
  const auto fetch = [&](Real row, Real column) HWY_ATTR {
    return std::array<Real, 1>{hn::GatherIndex(Floats(), plane, index_of(row, column, width))};
  };
  const Sampler<1> sampler(warp, channel);
  for (int x = 0, count = warp.window.width; x < count; x += lanes(Floats())) {
    const auto pixel =
        interpolate<Taps, Pillow>(sampler, false, {load(Floats(), xs + x), width},
                                  {load(Floats(), ys + x), sampler.input.height}, fetch);
    store_up_to(pixel[0].v, Floats(), out + x, count - x);
  }
}

void interpolate_floats(const graph::Warp& warp, const float* plane, int channel, const float* xs,
                        const float* ys, float* out) {
  with_sampler(warp, [&]<int Taps, bool Pillow>() HWY_ATTR {
    interpolate_floats_row<Taps, Pillow>(warp, plane, channel, xs, ys, out);
  });
}

const WarpKernels* warp_table() {
  static constexpr WarpKernels kKernels{locate_row, nearest_indices, gather_words,
                                        interpolate_bytes, interpolate_floats};
  return &kKernels;
}

#endif
}  // namespace pyflame_vision::backends::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pyflame_vision::backends::cpu {

HWY_EXPORT(warp_table);

const WarpKernels* warp_kernels() { return HWY_DYNAMIC_DISPATCH(warp_table)(); }

}  // namespace pyflame_vision::backends::cpu
#endif
