#include "backends/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/warp_kernels.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/real-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pyflame_vision::backends::cpu::HWY_NAMESPACE {
#if HWY_TARGET == HWY_SCALAR

const WarpKernels* warp_table() { return nullptr; }

#else

// Both positions are whole and inside the image, so Highway's overflow handling would be wasted.
HWY_INLINE hn::Vec<Ints> index_of(Real row, Real column, int width) {
  const auto whole = [](Real x) HWY_ATTR {
    return hn::Sub(hn::BitCast(Ints(), (x + 0x1p23F).v), hn::BitCast(Ints(), Real(0x1p23F).v));
  };
  return hn::Add(hn::Mul(whole(row), hn::Set(Ints(), width)), whole(column));
}

// Most vectors lie well inside the image, and need none of the care that its edge does.
template <int Taps, bool Pillow, int Channels, class Fetch>
HWY_INLINE std::array<Real, Channels> sample_at(const Sampler<Channels>& sampler, bool integral,
                                                const float* xs, const float* ys, Fetch fetch) {
  const Real x = load(Floats(), xs);
  const Real y = load(Floats(), ys);
  const auto [height, width] = sampler.input;
  const auto well_inside = [](Real position, int side) HWY_ATTR {
    constexpr int kReach = Taps / 2;
    return hn::And(position > static_cast<float>(kReach - 1),
                   position < static_cast<float>(side - kReach));
  };
  if (hn::AllTrue(Floats(), hn::And(well_inside(x, width), well_inside(y, height))))
    return interpolate<Taps, Pillow>(sampler, integral, AxisTaps<Taps>(x), AxisTaps<Taps>(y),
                                     fetch);
  return interpolate<Taps, Pillow>(sampler, integral, {x, width}, {y, height}, fetch);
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
  const int width = warp.input.width;
  const auto fetch = [&](Real row, Real column) HWY_ATTR {
    auto bytes = hn::GatherIndex(Ints(), image, index_of(row, column, width));
    std::array<Real, Channels> pixel;
    for (int c = 0; c < Channels; ++c, bytes = hn::ShiftRight<8>(bytes))
      pixel[c] = hn::ConvertTo(Floats(), hn::And(bytes, hn::Set(Ints(), 255)));
    return pixel;
  };
  const Sampler<Channels> sampler(warp, first);
  // `out` is scratch, so whole vectors may be written.
  for (int x = 0, count = warp.window.width; x < count; x += lanes(Ints())) {
    const auto pixel = sample_at<Taps, Pillow>(sampler, true, xs + x, ys + x, fetch);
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
    const auto pixel = sample_at<Taps, Pillow>(sampler, false, xs + x, ys + x, fetch);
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
