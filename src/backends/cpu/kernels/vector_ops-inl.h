// Helpers for the kernels. Highway includes this once per target, so the guard toggles.
#if defined(PYFLAME_VISION_VECTOR_OPS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PYFLAME_VISION_VECTOR_OPS_INL_H
#undef PYFLAME_VISION_VECTOR_OPS_INL_H
#else
#define PYFLAME_VISION_VECTOR_OPS_INL_H
#endif

#include <hwy/highway.h>

#include <array>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <utility>

#include "backends/cpu/kernels/weight_pairs.h"
#include "pyflame_vision/graph/point_ops.h"

HWY_BEFORE_NAMESPACE();
namespace pyflame_vision::backends::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class D>
HWY_INLINE int lanes(D d) {
  return static_cast<int>(hn::Lanes(d));
}

template <class D>
HWY_INLINE hn::Vec<D> load(D d, const void* from) {
  return hn::LoadU(d, static_cast<const hn::TFromD<D>*>(from));
}

/// Stores the first `count` lanes, or all of them if there are fewer.
template <class D>
HWY_INLINE void store_up_to(hn::Vec<D> v, D d, void* to, int count) {
  using T = hn::TFromD<D>;
  if (HWY_LIKELY(count >= lanes(d))) return hn::StoreU(v, d, static_cast<T*>(to));
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  hn::BlendedStore(v, hn::FirstN(d, count), d, static_cast<T*>(to));
#else
  HWY_ALIGN T spill[hn::MaxLanes(d)];
  hn::Store(v, d, spill);
  std::memcpy(to, spill, count * sizeof(T));
#endif
}

/// out[x...] = compute(x), a vector at a time.
template <class D, class Compute>
HWY_INLINE void fill_row(D d, void* out, int width, Compute compute) {
  auto* to = static_cast<hn::TFromD<D>*>(out);
  int x = 0;
  for (; x + lanes(d) <= width; x += lanes(d)) hn::StoreU(compute(x), d, to + x);
  if (x < width) store_up_to(compute(x), d, to + x, width - x);
}

/// The same, for so little arithmetic that the loop's own would show.
template <class D, class Compute>
HWY_INLINE void fill_row_unrolled(D d, void* out, int width, Compute compute) {
  auto* to = static_cast<hn::TFromD<D>*>(out);
  const ptrdiff_t step = lanes(d);
  ptrdiff_t x = 0;
  for (; x + 4 * step <= width; x += 4 * step) {
#pragma GCC unroll 4
    for (ptrdiff_t i = 0; i < 4; ++i) hn::StoreU(compute(x + i * step), d, to + x + i * step);
  }
  for (; x < width; x += step) store_up_to(compute(x), d, to + x, static_cast<int>(width - x));
}

/// a * b + c with one rounding, also where Highway's MulAdd would round twice.
template <class V>
HWY_INLINE V fused(V a, V b, V c) {
#if HWY_NATIVE_FMA
  return hn::MulAdd(a, b, c);
#else
  const hn::DFromV<V> d;
  HWY_ALIGN float values[3][hn::MaxLanes(d)];
  hn::Store(a, d, values[0]);
  hn::Store(b, d, values[1]);
  hn::Store(c, d, values[2]);
  for (int i = 0; i < lanes(d); ++i)
    values[0][i] = std::fma(values[0][i], values[1][i], values[2][i]);
  return hn::Load(d, values[0]);
#endif
}

/// {step(0), ..., step(Count - 1)}. A long chain of dependent instructions clogs the processor's
/// scheduler. Written a step at a time for several vectors, it runs up to twice as fast.
/// Make every array of vectors so: for NEON, GCC cannot compile one's default constructor.
template <int Count, class Step>
HWY_INLINE auto abreast(Step step) {
  return [&]<ptrdiff_t... I>(std::integer_sequence<ptrdiff_t, I...>) HWY_ATTR {
    return std::array{step(I)...};
  }
  (std::make_integer_sequence<ptrdiff_t, Count>());
}

/// out[x...] = form(levels(x)). `levels(x)` gives some vectors of floats that follow each other.
template <class D, class Levels>
HWY_INLINE void fill_row_through(const graph::AffineForm& form, D d, float* HWY_RESTRICT out,
                                 int width, Levels levels) {
  constexpr int kCount = std::tuple_size_v<decltype(levels(0))>;
  const ptrdiff_t step = lanes(d);
  const auto scaled = [&](const auto& v, float high) HWY_ATTR {
    return abreast<kCount>([&](int i) HWY_ATTR { return hn::Mul(v[i], hn::Set(d, high)); });
  };
  const auto scaled_finely = [&](const auto& v, float high, float low) HWY_ATTR {
    const auto rest = scaled(v, low);
    return abreast<kCount>([&](int i) HWY_ATTR { return fused(v[i], hn::Set(d, high), rest[i]); });
  };
  const graph::AffineForm terms = form;
  const auto shifted_and_gained = [&](const auto& v) HWY_ATTR {
    return scaled_finely(
        abreast<kCount>([&](int i) HWY_ATTR { return hn::Add(v[i], hn::Set(d, terms.offset)); }),
        terms.gain_high, terms.gain_low);
  };
  const auto fill = [&](auto function) HWY_ATTR {
    ptrdiff_t x = 0;
    for (; x + kCount * step <= width; x += kCount * step) {
      const auto values = function(levels(x));
#pragma GCC unroll 8
      for (int i = 0; i < kCount; ++i) hn::StoreU(values[i], d, out + x + i * step);
    }
    if (x == width) return;
    const auto last = function(levels(x));
#pragma GCC unroll 8
    for (int i = 0; i < kCount; ++i, x += step)
      if (x < width) store_up_to(last[i], d, out + x, static_cast<int>(width - x));
  };
  // Terms that cannot change a bit are left out.
  if (terms.scale_low != 0 || terms.scale_high <= 0)
    return fill([&](const auto& v) HWY_ATTR {
      return shifted_and_gained(scaled_finely(v, terms.scale_high, terms.scale_low));
    });
  if (terms.offset != 0 || terms.gain_high != 1 || terms.gain_low != 0)
    return fill([&](const auto& v)
                    HWY_ATTR { return shifted_and_gained(scaled(v, terms.scale_high)); });
  fill([&](const auto& v) HWY_ATTR { return scaled(v, terms.scale_high); });
}

#if HWY_TARGET != HWY_SCALAR

// Names an instruction that Highway 1.0 lacks, where a vector has several blocks.
#undef PYFLAME_VISION_X86
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
#define PYFLAME_VISION_X86(name) _mm512_##name
#elif HWY_ARCH_X86 && HWY_TARGET == HWY_AVX2
#define PYFLAME_VISION_X86(name) _mm256_##name
#endif

// Kernels that pack bytes work within 128-bit blocks.
using Bytes = hn::ScalableTag<uint8_t>;
using Shorts = hn::Repartition<int16_t, Bytes>;
using Words = hn::Repartition<int32_t, Bytes>;
using ByteVec = hn::Vec<Bytes>;
using WordVec = hn::Vec<Words>;
constexpr int kBlocks = hn::MaxLanes(Bytes()) / 16;

// sum + a0 b0 + a1 b1, for each pair of 16-bit lanes.
HWY_INLINE WordVec add_pair_products(WordVec sum, ByteVec pixels, WordVec weights) {
  WordVec other = hn::Zero(Words());
  const WordVec some =
      hn::ReorderWidenMulAccumulate(Words(), hn::BitCast(Shorts(), pixels),
                                    hn::BitCast(Shorts(), weights), hn::Zero(Words()), other);
  return hn::Add(sum, hn::RearrangeToOddPlusEven(some, other));
}

/// `Count` rounded sums of pairs of pixels, by weights of `Digits` digits (see weight_pairs.h).
template <int Count, int Digits>
class PairSums {
 public:
  HWY_INLINE explicit PairSums(WordVec half)
      : sums_(abreast<Count * Digits>(
            [&](int i) HWY_ATTR { return i < Count ? half : hn::Zero(Words()); })) {}

  HWY_INLINE void add(const std::array<ByteVec, Count>& pixels, const int32_t* weights) {
    sums_ = abreast<Count * Digits>([&](int i) HWY_ATTR {
      return add_pair_products(sums_[i], pixels[i % Count], hn::Set(Words(), weights[i / Count]));
    });
  }

  HWY_INLINE std::array<WordVec, Count> shifted_by(int shift) const {
    return abreast<Count>([&](int i) HWY_ATTR {
      if constexpr (Digits == 1)
        return hn::ShiftRightSame(sums_[i], shift);
      else
        return hn::ShiftRightSame(hn::Add(sums_[i], hn::ShiftLeft<kLowDigitBits>(sums_[Count + i])),
                                  shift);
    });
  }

 private:
  std::array<WordVec, size_t{Count} * Digits> sums_;
};

// Clamps four vectors to bytes. Each block of the result holds that block of a, b, c and d.
HWY_INLINE ByteVec pack_bytes(WordVec a, WordVec b, WordVec c, WordVec d) {
  const auto low = hn::ReorderDemote2To(Shorts(), a, b);
  const auto high = hn::ReorderDemote2To(Shorts(), c, d);
#ifdef PYFLAME_VISION_X86
  return ByteVec{PYFLAME_VISION_X86(packus_epi16)(low.raw, high.raw)};
#else
  const hn::Half<Bytes> half;
  return hn::Combine(Bytes(), hn::DemoteTo(half, high), hn::DemoteTo(half, low));
#endif
}

/// Toward zero, or to the nearest even. NaN, and whatever does not fit, gives the lowest int32.
template <bool Truncate>
HWY_INLINE WordVec to_words(hn::Vec<hn::RebindToFloat<Words>> v) {
#ifdef PYFLAME_VISION_X86
  return WordVec{Truncate ? PYFLAME_VISION_X86(cvttps_epi32)(v.raw)
                          : PYFLAME_VISION_X86(cvtps_epi32)(v.raw)};
#else
  const auto fits = hn::Lt(hn::Abs(v), hn::Set(hn::RebindToFloat<Words>(), 0x1p31F));
  v = hn::IfThenElseZero(fits, v);
  return hn::IfThenElse(hn::RebindMask(Words(), fits),
                        Truncate ? hn::ConvertTo(Words(), v) : hn::NearestInt(v),
                        hn::Set(Words(), INT32_MIN));
#endif
}

/// The same as `pack_bytes`, in the order of the lanes.
HWY_INLINE ByteVec pack_bytes_in_order(WordVec a, WordVec b, WordVec c, WordVec d) {
  const ByteVec packed = pack_bytes(a, b, c, d);
  if constexpr (kBlocks == 1) return packed;
  static constexpr auto kOrder = [] {
    std::array<int32_t, hn::MaxLanes(Words())> order{};
    for (int i = 0; i < std::ssize(order); ++i) order[i] = i % kBlocks * 4 + i / kBlocks;
    return order;
  }();
  return hn::BitCast(Bytes(), hn::TableLookupLanes(hn::BitCast(Words(), packed),
                                                   hn::SetTableIndices(Words(), kOrder.data())));
}

#endif

}  // namespace pyflame_vision::backends::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
