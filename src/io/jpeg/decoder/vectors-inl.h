// What the transform and the colours both need. Highway includes this once per target.
#if defined(PYFLAME_VISION_JPEG_VECTORS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PYFLAME_VISION_JPEG_VECTORS_INL_H
#undef PYFLAME_VISION_JPEG_VECTORS_INL_H
#else
#define PYFLAME_VISION_JPEG_VECTORS_INL_H
#endif

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pyflame_vision::io::jpeg::HWY_NAMESPACE {
#if HWY_TARGET != HWY_SCALAR

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<uint8_t> d8;
constexpr hn::ScalableTag<int16_t> d16;
constexpr hn::ScalableTag<int32_t> d32;
using Bytes = hn::Vec<decltype(d8)>;
using Shorts = hn::Vec<decltype(d16)>;
using Words = hn::Vec<decltype(d32)>;
constexpr int kVectorBytes = hn::MaxLanes(d8);

/// For each pair of neighbours, `first` times the one and `second` times the other.
HWY_INLINE Words weighed(Shorts pairs, int16_t first, int16_t second) {
  const uint32_t both =
      uint32_t{static_cast<uint16_t>(second)} << 16 | static_cast<uint16_t>(first);
  const Shorts weights = hn::BitCast(d16, hn::Set(d32, static_cast<int32_t>(both)));
  Words odd = hn::Zero(d32);
  const Words even = hn::ReorderWidenMulAccumulate(d32, pairs, weights, hn::Zero(d32), odd);
  return hn::RearrangeToOddPlusEven(even, odd);
}

/// These two saturate. Each 128 bits of the result hold those of `low`, then those of `high`.
HWY_INLINE Shorts narrowed(Words low, Words high) { return hn::ReorderDemote2To(d16, low, high); }

HWY_INLINE Bytes narrowed(Shorts low, Shorts high) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  return Bytes{_mm512_packus_epi16(low.raw, high.raw)};
#elif HWY_ARCH_X86 && HWY_TARGET == HWY_AVX2
  return Bytes{_mm256_packus_epi16(low.raw, high.raw)};
#elif HWY_ARCH_X86 && HWY_TARGET == HWY_SSE4
  return Bytes{_mm_packus_epi16(low.raw, high.raw)};
#else
  static_assert(kVectorBytes == 16);
  const hn::Half<decltype(d8)> half;
  return hn::Combine(d8, hn::DemoteTo(half, high), hn::DemoteTo(half, low));
#endif
}

#endif
}  // namespace pyflame_vision::io::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
