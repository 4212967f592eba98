// The shared arithmetic, a vector at a time. Highway includes this once per target.
#if defined(PYFLAME_VISION_REAL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PYFLAME_VISION_REAL_INL_H
#undef PYFLAME_VISION_REAL_INL_H
#else
#define PYFLAME_VISION_REAL_INL_H
#endif

#include <array>

#include "backends/cpu/kernels/vector_ops-inl.h"
#include "pyflame_vision/graph/graph.h"

HWY_BEFORE_NAMESPACE();
namespace pyflame_vision::backends::cpu::HWY_NAMESPACE {

using Number = float;
using Floats = hn::ScalableTag<float>;
using Ints = hn::RebindToSigned<Floats>;

/// A vector of floats that mixes with scalars in expressions.
struct Real {
  Real() = default;
  Real(hn::Vec<Floats> vector) : v(vector) {}
  Real(float scalar) : v(hn::Set(Floats(), scalar)) {}

  hn::Vec<Floats> v;
};

inline Real operator+(Real a, Real b) { return hn::Add(a.v, b.v); }
inline Real operator-(Real a, Real b) { return hn::Sub(a.v, b.v); }
inline Real operator*(Real a, Real b) { return hn::Mul(a.v, b.v); }
inline Real operator/(Real a, Real b) { return hn::Div(a.v, b.v); }
inline hn::Mask<Floats> operator<(Real a, Real b) { return hn::Lt(a.v, b.v); }
inline hn::Mask<Floats> operator>(Real a, Real b) { return hn::Gt(a.v, b.v); }
inline hn::Mask<Floats> operator==(Real a, Real b) { return hn::Eq(a.v, b.v); }

inline Real fused(Real a, Real b, Real c) { return fused<hn::Vec<Floats>>(a.v, b.v, c.v); }
inline Real floor_of(Real x) { return hn::Floor(x.v); }
inline Real round_even(Real x) { return hn::Round(x.v); }
inline Real select(hn::Mask<Floats> condition, Real yes, Real no) {
  return hn::IfThenElse(condition, yes.v, no.v);
}

// x86's instructions treat NaN and zeros just as the formulas' own comparisons do.
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE4
#define PYFLAME_VISION_HAS_MIN_AND_MAX
inline Real min_of(Real a, Real b) { return hn::Min(a.v, b.v); }
inline Real max_of(Real a, Real b) { return hn::Max(a.v, b.v); }
#endif
#include "backends/shared/formulas.inc"
#undef PYFLAME_VISION_HAS_MIN_AND_MAX
#include "backends/shared/sampler.inc"

}  // namespace pyflame_vision::backends::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
