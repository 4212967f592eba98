// Fetching a sampler's taps. Highway includes this once per target.
#if defined(PYFLAME_VISION_GATHER_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PYFLAME_VISION_GATHER_INL_H
#undef PYFLAME_VISION_GATHER_INL_H
#else
#define PYFLAME_VISION_GATHER_INL_H
#endif

#include "backends/cpu/real-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pyflame_vision::backends::cpu::HWY_NAMESPACE {

// The position is whole and inside the image, so Highway's overflow handling would be wasted.
HWY_INLINE hn::Vec<Ints> whole(Real x) {
  return hn::Sub(hn::BitCast(Ints(), (x + 0x1p23F).v), hn::BitCast(Ints(), Real(0x1p23F).v));
}

HWY_INLINE hn::Vec<Ints> index_of(Real row, Real column, int width) {
  return hn::Add(hn::Mul(whole(row), hn::Set(Ints(), width)), whole(column));
}

#if HWY_TARGET != HWY_SCALAR
// Each word and its right neighbour. Gathers cost by the element, so this takes them as one.
HWY_INLINE void gather_pairs(const int32_t* words, hn::Vec<Ints> indices, hn::Vec<Ints>* out) {
  const hn::Repartition<uint64_t, Ints> d;
  const auto gather = [&](auto positions) HWY_ATTR {
    const auto offsets =
        hn::BitCast(hn::RebindToSigned<decltype(d)>(), hn::ShiftLeft<2>(positions));
    return hn::GatherOffset(d, reinterpret_cast<const uint64_t*>(words), offsets);
  };
  const auto even = gather(hn::And(hn::BitCast(d, indices), hn::Set(d, 0xFFFFFFFF)));
  const auto odd = gather(hn::ShiftRight<32>(hn::BitCast(d, indices)));
  out[0] = hn::OddEven(hn::BitCast(Ints(), hn::ShiftLeft<32>(odd)), hn::BitCast(Ints(), even));
  out[1] = hn::OddEven(hn::BitCast(Ints(), odd), hn::BitCast(Ints(), hn::ShiftRight<32>(even)));
}
#endif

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

}  // namespace pyflame_vision::backends::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
