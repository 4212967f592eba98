// Fetching a sampler's taps. Highway includes this once per target.
#if defined(PYFLAME_VISION_GATHER_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PYFLAME_VISION_GATHER_INL_H
#undef PYFLAME_VISION_GATHER_INL_H
#else
#define PYFLAME_VISION_GATHER_INL_H
#endif

#include "backends/cpu/kernels/real-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pyflame_vision::backends::cpu::HWY_NAMESPACE {

// To the nearest. The position is inside the image, so Highway's overflow handling would be wasted.
HWY_INLINE hn::Vec<Ints> whole(Real x) {
  return hn::Sub(hn::BitCast(Ints(), (x + 0x1p23F).v), hn::BitCast(Ints(), Real(0x1p23F).v));
}

HWY_INLINE hn::Vec<Ints> index_of(Real row, Real column, int width) {
  return hn::Add(hn::Mul(whole(row), hn::Set(Ints(), width)), whole(column));
}

/// A vector of offsets, kept in memory. Plain loads through them beat the gather instructions,
/// which are microcoded on AMD's processors and slowed by a security fix on Intel's.
class Offsets {
 public:
  Offsets() = default;
  Offsets(hn::Vec<Ints> offsets) { hn::Store(offsets, Ints(), at_); }

  HWY_INLINE hn::Vec<Ints> words(const void* base) const { return joined<1>(Ints(), base, at_); }

#if HWY_TARGET == HWY_AVX2
  /// As below, in three quarters of the instructions.
  HWY_INLINE void pairs(const void* base, hn::Vec<Ints>* out) const {
    const auto everywhere = [&](int lane) HWY_ATTR {
      double pair = 0;
      std::memcpy(&pair, static_cast<const int32_t*>(base) + at_[lane], sizeof(pair));
      return _mm256_set1_pd(pair);
    };
    const auto four_from = [&](int lane) HWY_ATTR {
      const __m256d low = _mm256_blend_pd(everywhere(lane), everywhere(lane + 1), 0b1010);
      const __m256d high = _mm256_blend_pd(everywhere(lane + 4), everywhere(lane + 5), 0b1010);
      return _mm256_castpd_ps(_mm256_blend_pd(low, high, 0b1100));
    };
    const __m256 first = four_from(0);
    const __m256 second = four_from(2);
    out[0].raw = _mm256_castps_si256(_mm256_shuffle_ps(first, second, _MM_SHUFFLE(2, 0, 2, 0)));
    out[1].raw = _mm256_castps_si256(_mm256_shuffle_ps(first, second, _MM_SHUFFLE(3, 1, 3, 1)));
  }
#elif HWY_TARGET != HWY_SCALAR
  /// Each word and its right neighbour, loaded as one.
  HWY_INLINE void pairs(const void* base, hn::Vec<Ints>* out) const {
    const hn::Repartition<uint64_t, Ints> d;
    const auto even = joined<2>(d, base, at_);
    const auto odd = joined<2>(d, base, at_ + 1);
    out[0] = hn::OddEven(hn::BitCast(Ints(), hn::ShiftLeft<32>(odd)), hn::BitCast(Ints(), even));
    out[1] = hn::OddEven(hn::BitCast(Ints(), odd), hn::BitCast(Ints(), hn::ShiftRight<32>(even)));
  }
#endif

 private:
  template <int Step, class D>
  static HWY_INLINE hn::Vec<D> joined(D d, const void* base, const int32_t* at) {
    if constexpr (hn::MaxLanes(d) == 1) {
      hn::TFromD<D> value;
      std::memcpy(&value, static_cast<const int32_t*>(base) + *at, sizeof(value));
      return hn::LoadU(d, &value);
    } else {
#if HWY_TARGET != HWY_SCALAR
      const hn::Half<D> half;
      return hn::Combine(d, joined<Step>(half, base, at + Step * hn::MaxLanes(half)),
                         joined<Step>(half, base, at));
#endif
    }
  }

  HWY_ALIGN int32_t at_[hn::MaxLanes(Ints())];
};

// Most vectors lie well inside the image, and need none of the care that its edge does.
template <int Taps>
HWY_INLINE bool are_well_inside(Real x, Real y, Size input) {
  const auto inside = [](Real position, int side) HWY_ATTR {
    constexpr int kReach = Taps / 2;
    return hn::And(position > static_cast<float>(kReach - 1),
                   position < static_cast<float>(side - kReach));
  };
  return hn::AllTrue(Floats(), hn::And(inside(x, input.width), inside(y, input.height)));
}

/// So far that no tap of any sampler is inside.
HWY_INLINE bool are_all_outside(Real x, Real y, Size input) {
  const auto beyond = [](Real position, int side) HWY_ATTR {
    return hn::Or(position<kOutside / 2, position> static_cast<float>(side + 1));
  };
  return hn::AllTrue(Floats(), hn::Or(beyond(x, input.width), beyond(y, input.height)));
}

}  // namespace pyflame_vision::backends::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
