#include "backends/cpu/kernels/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/warp_kernels.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/gather-inl.h"
#include "backends/cpu/kernels/precise-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pyflame_vision::backends::cpu::HWY_NAMESPACE {
#if HWY_TARGET == HWY_SCALAR

const WarpKernels* warp_table() { return nullptr; }

#else

template <int Channels>
HWY_INLINE std::array<Real, Channels> channels_of(hn::Vec<Ints> words) {
  std::array<Real, Channels> pixel;
#pragma GCC unroll 4
  for (int c = 0; c < Channels; ++c) {
    // Byte c of each word. An index with its top bit set gives zero.
    alignas(16) static constexpr uint32_t kLowestBytes[] = {0x80808000, 0x80808004, 0x80808008,
                                                            0x8080800C};
    const hn::RebindToUnsigned<Ints> d;
    const auto picks = hn::BitCast(Ints(), hn::LoadDup128(d, kLowestBytes) + hn::Set(d, c));
    pixel[c] = hn::ConvertTo(Floats(), hn::TableLookupBytesOr0(words, picks));
  }
  return pixel;
}

/// Rounds to even. The results must be from 0 to 255.
template <size_t Channels>
HWY_INLINE hn::Vec<Ints> words_of(const std::array<Real, Channels>& pixel) {
  // Adding 2^23 leaves a level in the lowest byte, and zeros in the next.
  const auto bits = [&](int c) HWY_ATTR { return hn::BitCast(Ints(), (pixel[c] + 0x1p23F).v); };
  auto words = hn::And(bits(0), hn::Set(Ints(), 255));
  if constexpr (Channels > 1) words = hn::Or(words, hn::ShiftLeft<8>(bits(1)));
  if constexpr (Channels > 2) words = hn::Or(words, hn::ShiftLeft<16>(bits(2)));
  if constexpr (Channels > 3) words = hn::Or(words, hn::ShiftLeft<24>(bits(3)));
  return words;
}

/// How torch's rules sample bytes: in float32.
struct InFloats {
  using Position = float;
  template <int Channels>
  using SamplerOf = Sampler<Channels>;

  /// A position with the same taps.
  static HWY_INLINE Real roughly(const float* at) { return load(Floats(), at); }

  template <int Taps, int Channels>
  static HWY_NOINLINE HWY_FLATTEN void anywhere(const Sampler<Channels>& sampler,
                                                const int32_t* image, const float* xs,
                                                const float* ys, int32_t* out) {
    const auto fetch = [&](Real row, Real column) HWY_ATTR {
      return channels_of<Channels>(
          Offsets(index_of(row, column, sampler.input.width)).words(image));
    };
    const auto pixel =
        interpolate<Taps, false>(sampler, true, {load(Floats(), xs), sampler.input.width},
                                 {load(Floats(), ys), sampler.input.height}, fetch);
    hn::StoreU(words_of(pixel), Ints(), out);
  }

  /// `words` has the taps row by row, as `interpolate` asks for them.
  template <int Taps, int Channels>
  static HWY_INLINE hn::Vec<Ints> inside(const Sampler<Channels>& sampler,
                                         const hn::Vec<Ints>* words, const float* xs,
                                         const float* ys) {
    // `words_of` rounds as torch does, and a linear mix of levels needs no clamp.
    return words_of(interpolate<Taps, false>(
        sampler, /*integral=*/(Taps > 2), AxisTaps<Taps>(load(Floats(), xs)),
        AxisTaps<Taps>(load(Floats(), ys)),
        [&](Real, Real) HWY_ATTR { return channels_of<Channels>(*words++); }));
  }
};

/// How Pillow does: in float64. It truncates, so a float's error would often cost a level.
struct InDoubles {
  using Position = double;
  using Fine = precise::Real;
  template <int Channels>
  using SamplerOf = precise::Sampler<Channels>;

  static HWY_INLINE Real roughly(const double* at) {
    return Real(precise::floor_of(Fine::at(at)).narrowed()) + 0.5F;
  }

  template <int Channels>
  static HWY_INLINE std::array<Fine, Channels> widened(hn::Vec<Ints> words) {
    const auto pixel = channels_of<Channels>(words);
    return abreast<Channels>([&](int c) HWY_ATTR { return Fine(pixel[c].v); });
  }

  template <size_t Channels>
  static HWY_INLINE hn::Vec<Ints> narrowed(const std::array<Fine, Channels>& pixel) {
    return words_of(abreast<Channels>([&](int c) HWY_ATTR { return Real(pixel[c].narrowed()); }));
  }

  template <int Taps, int Channels>
  static HWY_NOINLINE HWY_FLATTEN void anywhere(const SamplerOf<Channels>& sampler,
                                                const int32_t* image, const double* xs,
                                                const double* ys, int32_t* out) {
    const Size input = sampler.input;
    const auto fetch = [&](Fine row, Fine column) HWY_ATTR {
      return widened<Channels>(
          Offsets(index_of(row.narrowed(), column.narrowed(), input.width)).words(image));
    };
    hn::StoreU(narrowed(precise::interpolate<Taps, true>(sampler, true, {Fine::at(xs), input.width},
                                                         {Fine::at(ys), input.height}, fetch)),
               Ints(), out);
  }

  template <int Taps, int Channels>
  static HWY_INLINE hn::Vec<Ints> inside(const SamplerOf<Channels>& sampler,
                                         const hn::Vec<Ints>* words, const double* xs,
                                         const double* ys) {
    return narrowed(precise::interpolate<Taps, true>(
        sampler, true, precise::AxisTaps<Taps>(Fine::at(xs)), precise::AxisTaps<Taps>(Fine::at(ys)),
        [&](Fine, Fine) HWY_ATTR { return widened<Channels>(*words++); }));
  }
};

void nearest_indices(const graph::Warp& warp, const float* xs, const float* ys, int32_t* out) {
  const Size input = warp.input;
  // Adding this rounds to even. Whatever is too large for that, or NaN, lands far outside.
  const Real rounder = 0x1.8p23F;
  const auto nearest = [&](const float* at) HWY_ATTR {
    return hn::BitCast(Ints(), (load(Floats(), at) + rounder).v) - hn::BitCast(Ints(), rounder.v);
  };
  fill_row(Ints(), out, warp.window.width, [&](int x) HWY_ATTR {
    const auto column = nearest(xs + x);
    const auto row = nearest(ys + x);
    const auto negative_if_outside =
        hn::Or(hn::Or(column, hn::Set(Ints(), input.width - 1) - column),
               hn::Or(row, hn::Set(Ints(), input.height - 1) - row));
    return hn::Or(hn::Mul(row, hn::Set(Ints(), input.width)) + column,
                  hn::BroadcastSignBit(negative_if_outside));
  });
}

void gather_words(const int32_t* image, const int32_t* indices, int32_t* HWY_RESTRICT out,
                  int width) {
#pragma GCC unroll 8
  for (int x = 0; x < width; ++x) out[x] = image[indices[x]];
}

// From a position to a pixel is too long a chain for the processor to overlap with the next. So the
// corners of many vectors are found first. `out` is scratch, so whole vectors may be written.
template <class Way, int Taps, int Channels>
HWY_FLATTEN void interpolate_bytes_row(const graph::Warp& warp, const int32_t* image, int first,
                                       const typename Way::Position* xs,
                                       const typename Way::Position* ys,
                                       int32_t* HWY_RESTRICT out) {
  constexpr int kLanes = hn::MaxLanes(Ints());
  constexpr int kTogether = 32;
  const typename Way::template SamplerOf<Channels> sampler(warp, first);
  const Size input = warp.input;
  const int count = warp.window.width;
  const int32_t* outside = nullptr;  // A vector of what lies around the image, once one is made.
  for (int at = 0; at < count;) {
    Offsets corners[kTogether];
    int inner[kTogether];
    int found = 0;
    for (; at < count && found < kTogether; at += kLanes) {
      const Real x = Way::roughly(xs + at);
      const Real y = Way::roughly(ys + at);
      if (are_well_inside<Taps>(x, y, input)) {
        corners[found] =
            index_of(AxisTaps<Taps>(y).safe[0], AxisTaps<Taps>(x).safe[0], input.width);
        inner[found++] = at;
      } else if (const bool is_outside = are_all_outside(x, y, input);
                 is_outside && outside != nullptr) {
        hn::StoreU(load(Ints(), outside), Ints(), out + at);
      } else {
        Way::template anywhere<Taps>(sampler, image, xs + at, ys + at, out + at);
        if (is_outside) outside = out + at;
      }
    }
    for (int i = 0; i < found; ++i) {
      hn::Vec<Ints> words[Taps * Taps];
#pragma GCC unroll 8
      for (int tap = 0; tap < Taps * Taps; tap += 2)
        corners[i].pairs(image + ptrdiff_t{tap / Taps} * input.width + tap % Taps, words + tap);
      hn::StoreU(Way::template inside<Taps>(sampler, words, xs + inner[i], ys + inner[i]), Ints(),
                 out + inner[i]);
    }
  }
}

template <class Way>
void interpolate_bytes(const graph::Warp& warp, const int32_t* image, int first, int channels,
                       const typename Way::Position* xs, const typename Way::Position* ys,
                       int32_t* out) {
  with_sampler(warp, [&]<int Taps, bool /*Pillow*/>() HWY_ATTR {
    static constexpr std::array kByChannels{
        interpolate_bytes_row<Way, Taps, 1>, interpolate_bytes_row<Way, Taps, 2>,
        interpolate_bytes_row<Way, Taps, 3>, interpolate_bytes_row<Way, Taps, 4>};
    kByChannels[channels - 1](warp, image, first, xs, ys, out);
  });
}

template <int Taps>
HWY_FLATTEN void interpolate_floats_row(const graph::Warp& warp, const float* plane, int channel,
                                        const float* xs, const float* ys, float* HWY_RESTRICT out) {
  const int width = warp.input.width;
  const auto fetch = [&](Real row, Real column) HWY_ATTR {
    return std::array<Real, 1>{hn::GatherIndex(Floats(), plane, index_of(row, column, width))};
  };
  const Sampler<1> sampler(warp, channel);
  for (int x = 0, count = warp.window.width; x < count; x += lanes(Floats())) {
    const auto pixel =
        interpolate<Taps, false>(sampler, false, {load(Floats(), xs + x), width},
                                 {load(Floats(), ys + x), sampler.input.height}, fetch);
    store_up_to(pixel[0].v, Floats(), out + x, count - x);
  }
}

void interpolate_floats(const graph::Warp& warp, const float* plane, int channel, const float* xs,
                        const float* ys, float* out) {
  with_sampler(warp, [&]<int Taps, bool /*Pillow*/>() HWY_ATTR {
    interpolate_floats_row<Taps>(warp, plane, channel, xs, ys, out);
  });
}

const WarpKernels* warp_table() {
  static constexpr WarpKernels kKernels{locate_row,          nearest_indices,
                                        gather_words,        interpolate_bytes<InFloats>,
                                        precise::locate_row, interpolate_bytes<InDoubles>,
                                        interpolate_floats};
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
