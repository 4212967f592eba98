// Activations, a vector at a time. Highway includes this once per target.
#if defined(PYFLAME_VISION_ACTIVATION_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PYFLAME_VISION_ACTIVATION_INL_H
#undef PYFLAME_VISION_ACTIVATION_INL_H
#else
#define PYFLAME_VISION_ACTIVATION_INL_H
#endif

#include <limits>

#include "backends/cpu/kernels/vector_ops-inl.h"
#include "nn/kernels/kernels.h"

HWY_BEFORE_NAMESPACE();
namespace pyflame_vision::nn::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using D = hn::CappedTag<float, 16>;
using V = hn::Vec<D>;
constexpr int kLanes = hn::MaxLanes(D());
constexpr float kInfinity = std::numeric_limits<float>::infinity();

HWY_INLINE V all(float value) { return hn::Set(D(), value); }
HWY_INLINE V load(const float* from) { return hn::LoadU(D(), from); }
HWY_INLINE void store(V value, float* to) { hn::StoreU(value, D(), to); }

/// No more than `count` lanes, which is positive.
HWY_INLINE void store(V value, float* to, int64_t count) {
  if (HWY_LIKELY(count >= kLanes)) return store(value, to);
  backends::cpu::HWY_NAMESPACE::store_up_to(value, D(), to, static_cast<int>(count));
}

/// NaN stays NaN.
HWY_INLINE V clamp(V x, float low, float high) {
#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128
  return hn::IfThenElse(x < all(low), all(low), hn::IfThenElse(x > all(high), all(high), x));
#else
  return hn::Min(all(high), hn::Max(all(low), x));  // x86 gives the second operand if one is NaN.
#endif
}

/// To 3e-7 of its value, between the clamps. Highway's handles more and takes twice as long.
HWY_INLINE V exponential(V x) {
  x = clamp(x, -87, 87);
  const V shifted = hn::MulAdd(x, all(1.44269504F), all(0x1.8p23F + 127));
  const V whole = shifted - all(0x1.8p23F + 127);
  const V rest =
      hn::NegMulAdd(whole, all(1.42860677e-6F), hn::NegMulAdd(whole, all(0.693145752F), x));
  V sum = all(0.00829031F);
  for (const float term : {0.0418978F, 0.166676F, 0.499992F, 0.9999997F, 1.0F})
    sum = hn::MulAdd(sum, rest, all(term));
  return sum * hn::BitCast(D(), hn::ShiftLeft<23>(hn::BitCast(hn::RebindToSigned<D>(), shifted)));
}

/// numerator * sigmoid(x). It works in powers of two, which spares three steps of `exponential`.
HWY_INLINE V gated(V numerator, V x) {
  x = clamp(x, -87, 87);
  const V shifted = hn::NegMulAdd(x, all(1.44269504F), all(0x1.8p23F + 127));
  const V rest = hn::NegMulAdd(x, all(1.44269504F), all(0x1.8p23F + 127) - shifted);
  V sum = all(0.001326472F);
  for (const float term : {0.0096714828F, 0.055507217F, 0.24022266F, 0.69314697F, 1.0F})
    sum = hn::MulAdd(sum, rest, all(term));
  const auto power = hn::ShiftLeft<23>(hn::BitCast(hn::RebindToSigned<D>(), shifted));
  return numerator / hn::MulAdd(sum, hn::BitCast(D(), power), all(1));
}

/// With Abramowitz and Stegun's erfc (7.1.26), which is within 1.5e-7.
HWY_INLINE V gelu(V x) {
  const V size = clamp(hn::Abs(x), 0, 12);
  const V t = all(1) / hn::MulAdd(size, all(0.3275911F * 0.70710678F), all(1));
  V sum = all(1.061405429F);
  for (const float term : {-1.453152027F, 1.421413741F, -0.284496736F, 0.254829592F})
    sum = hn::MulAdd(sum, t, all(term));
  const V tail = sum * t * exponential(size * size * all(-0.5F));
  return hn::NegMulAdd(size * all(0.5F), tail, hn::Max(all(0), x));
}

HWY_INLINE V hard_gate(V x) { return clamp(hn::MulAdd(x, all(1.0F / 6), all(0.5F)), 0, 1); }

/// The activations that a kernel applies to its sums while they are in registers.
struct Clamp {
  explicit Clamp(Activation activation)
      : low(activation.kind == Activation::Kind::relu || activation.kind == Activation::Kind::relu6
                ? 0
                : -kInfinity),
        high(activation.kind == Activation::Kind::relu6 ? 6 : kInfinity),
        is_all(low == 0 || activation.kind == Activation::Kind::identity) {}

  HWY_INLINE V operator()(V x) const { return clamp(x, low, high); }

  float low;
  float high;
  /// If not, `activate` must follow.
  bool is_all;
};

template <class Function>
HWY_INLINE void map_row(const float* in, float* out, int64_t count, Function function) {
  int64_t i = 0;
  // Four at a time, since each is one long chain.
  for (; i + 4 * kLanes <= count; i += 4 * kLanes) {
    V values[4];
#pragma GCC unroll 4
    for (int v = 0; v < 4; ++v) values[v] = function(load(in + i + v * kLanes));
#pragma GCC unroll 4
    for (int v = 0; v < 4; ++v) store(values[v], out + i + v * kLanes);
  }
  for (; i < count; i += kLanes) store(function(load(in + i)), out + i, count - i);
}

/// Defined with the row kernels.
void activate(Activation activation, const float* in, float* out, int64_t count);

}  // namespace pyflame_vision::nn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
