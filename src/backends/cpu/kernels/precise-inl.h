// The shared sampler in float64, as many lanes at a time as `Floats` has. Highway includes this
// once per target.
#if defined(PYFLAME_VISION_PRECISE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PYFLAME_VISION_PRECISE_INL_H
#undef PYFLAME_VISION_PRECISE_INL_H
#else
#define PYFLAME_VISION_PRECISE_INL_H
#endif

#include "backends/cpu/kernels/real-inl.h"

#if HWY_TARGET != HWY_SCALAR
HWY_BEFORE_NAMESPACE();
namespace pyflame_vision::backends::cpu::HWY_NAMESPACE::precise {

using Number = double;
using Doubles = hn::ScalableTag<double>;
using HalfFloats = hn::Half<Floats>;

struct Real {
  Real() = default;
  Real(hn::Vec<Doubles> lower, hn::Vec<Doubles> upper) : low(lower), high(upper) {}
  Real(double scalar) : low(hn::Set(Doubles(), scalar)), high(low) {}
  explicit Real(hn::Vec<Floats> v)
      : low(hn::PromoteTo(Doubles(), hn::LowerHalf(HalfFloats(), v))),
        high(hn::PromoteTo(Doubles(), hn::UpperHalf(HalfFloats(), v))) {}

  static Real at(const double* values) {
    return {hn::LoadU(Doubles(), values), hn::LoadU(Doubles(), values + lanes(Doubles()))};
  }
  hn::Vec<Floats> narrowed() const {
    return hn::Combine(Floats(), hn::DemoteTo(HalfFloats(), high), hn::DemoteTo(HalfFloats(), low));
  }

  hn::Vec<Doubles> low;
  hn::Vec<Doubles> high;
};

struct Condition {
  hn::Mask<Doubles> low;
  hn::Mask<Doubles> high;
};

inline Real operator+(Real a, Real b) { return {a.low + b.low, a.high + b.high}; }
inline Real operator-(Real a, Real b) { return {a.low - b.low, a.high - b.high}; }
inline Real operator*(Real a, Real b) { return {a.low * b.low, a.high * b.high}; }
inline Condition operator<(Real a, Real b) { return {a.low < b.low, a.high < b.high}; }
inline Condition operator>(Real a, Real b) { return b < a; }
inline Condition operator==(Real a, Real b) { return {a.low == b.low, a.high == b.high}; }

inline Real fused(Real a, Real b, Real c) { return a * b + c; }
inline Real floor_of(Real x) { return {hn::Floor(x.low), hn::Floor(x.high)}; }
inline Real round_even(Real x) { return {hn::Round(x.low), hn::Round(x.high)}; }
inline Real select(Condition condition, Real yes, Real no) {
  return {hn::IfThenElse(condition.low, yes.low, no.low),
          hn::IfThenElse(condition.high, yes.high, no.high)};
}

// Pillow's positions are never NaN.
inline Real clamped(Real x, Real low, Real high) {
  return {hn::Min(hn::Max(x.low, low.low), high.low),
          hn::Min(hn::Max(x.high, low.high), high.high)};
}

#include "backends/shared/sampler.inc"

}  // namespace pyflame_vision::backends::cpu::HWY_NAMESPACE::precise
HWY_AFTER_NAMESPACE();
#endif

#endif
