#include "backends/cpu/kernels/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/mixing_kernels.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/real-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pyflame_vision::backends::cpu::HWY_NAMESPACE {

template <class T>
HWY_INLINE Real value_at(const std::byte* row, ptrdiff_t x) {
  const auto values = load(hn::Rebind<T, Floats>(), row + x * sizeof(T));
  if constexpr (std::is_same_v<T, float>)
    return values;
  else
    return hn::ConvertTo(Floats(), hn::PromoteTo(Ints(), values));
}

template <class T>
HWY_INLINE Rgb pixel_at(const ConstQuad& in, ptrdiff_t x) {
  return {value_at<T>(in[0], x), value_at<T>(in[1], x), value_at<T>(in[2], x)};
}

HWY_INLINE void store_rgb(const Rgb& p, const Quad& out, int x, int width) {
  const size_t at = x * sizeof(float);
  if (HWY_LIKELY(width - x >= lanes(Floats()))) {
    hn::StoreU(p.r.v, Floats(), reinterpret_cast<float*>(out[0] + at));
    hn::StoreU(p.g.v, Floats(), reinterpret_cast<float*>(out[1] + at));
    hn::StoreU(p.b.v, Floats(), reinterpret_cast<float*>(out[2] + at));
    return;
  }
  store_up_to(p.r.v, Floats(), out[0] + at, width - x);
  store_up_to(p.g.v, Floats(), out[1] + at, width - x);
  store_up_to(p.b.v, Floats(), out[2] + at, width - x);
}

// Fixing the function lets the compiler drop the others from the loop.
template <class T, graph::ColorFormula::Function Function>
HWY_FLATTEN void formula_row(const ConstQuad& planes, graph::ColorFormula op, const Quad& results,
                             int width) {
  op.function = Function;
  const ConstQuad in = planes;
  const Quad out = results;
  for (int x = 0; x < width; x += lanes(Floats())) {
    const size_t at = x * sizeof(float);
    const Rgb result = apply_formula(op, pixel_at<T>(in, x));
    if constexpr (Function == graph::ColorFormula::Function::gray)
      store_up_to(result.r.v, Floats(), out[0] + at, width - x);
    else
      store_rgb(result, out, x, width);
  }
}

// Through HSV and back is one long chain, which the processor overlaps far better in two halves.
template <class T, bool AsPillow>
HWY_FLATTEN void hue_row_in_halves(const ConstQuad& in, graph::ColorFormula op, const Quad& results,
                                   int width) {
  constexpr int kPiece = 256;
  HWY_ALIGN float hsv[3][kPiece];
  const Quad out = results;
  const Real shift = static_cast<float>(op.amount);
  for (int begin = 0; begin < width; begin += kPiece) {
    const int count = std::min(width - begin, kPiece);
    for (int x = 0; x < count; x += lanes(Floats())) {
      const Rgb given = pixel_at<T>(in, begin + x);
      const Hsv p = AsPillow ? to_pillow_hsv(given) : to_hsv(given, op.rule);
      hn::Store(p.h.v, Floats(), hsv[0] + x);
      hn::Store(p.s.v, Floats(), hsv[1] + x);
      hn::Store(p.v.v, Floats(), hsv[2] + x);
    }
    for (int x = 0; x < count; x += lanes(Floats())) {
      const auto channel = [&](int c) HWY_ATTR { return Real(hn::Load(Floats(), hsv[c] + x)); };
      const Hsv p{channel(0), channel(1), channel(2)};
      store_rgb(AsPillow ? shifted_from_pillow_hsv(p, op.amount)
                         : to_rgb({fraction_of(p.h + shift), p.s, p.v}, op.rule),
                out, begin + x, width);
    }
  }
}

template <class T>
void formula(const ConstQuad& in, const graph::ColorFormula& op, const Quad& out, int width) {
  using enum graph::ColorFormula::Function;
  if (op.function == hue)
    return op.rule == graph::Rule::pillow ? hue_row_in_halves<T, true>(in, op, out, width)
                                          : hue_row_in_halves<T, false>(in, op, out, width);
  static constexpr std::array kByFunction{formula_row<T, gray>, formula_row<T, saturation>,
                                          formula_row<T, hue>, formula_row<T, rgb_to_hsv>,
                                          formula_row<T, hsv_to_rgb>};
  kByFunction[static_cast<int>(op.function)](in, op, out, width);
}

template <class T, graph::Combine::Function Function>
HWY_FLATTEN void combine_row(const std::byte* in, graph::Combine op, const float* operand,
                             bool broadcast, float* out, int width) {
  op.function = Function;
  const Real first = operand[0];
  const Real second = Function == graph::Combine::Function::stretch ? operand[1] : 0.0F;
  fill_row(Floats(), out, width, [&](int x) HWY_ATTR {
    return apply_combine(op, value_at<T>(in, x), broadcast ? first : load(Floats(), operand + x),
                         second)
        .v;
  });
}

template <class T>
void combine(const std::byte* in, const graph::Combine& op, const float* operand, bool broadcast,
             float* out, int width) {
  using enum graph::Combine::Function;
  static constexpr std::array kByFunction{combine_row<T, add>,
                                          combine_row<T, multiply>,
                                          combine_row<T, graph::Combine::Function::blend>,
                                          combine_row<T, sharpen>,
                                          combine_row<T, stretch>,
                                          combine_row<T, divide>};
  kByFunction[static_cast<int>(op.function)](in, op, operand, broadcast, out, width);
}

void weighted_sum(const std::byte* in, ptrdiff_t plane, const float* weights, int count,
                  float offset, float* out, int width) {
  fill_row(Floats(), out, width, [&](int x) HWY_ATTR {
    Real sum = offset;
    for (int c = 0; c < count; ++c)
      sum = fused(load(Floats(), in + c * plane + x * sizeof(float)), weights[c], sum);
    return sum.v;
  });
}

void curve(const float* in, const graph::Curve& op, float* out, int width) {
  const Real a = static_cast<float>(op.a);
  const Real b = static_cast<float>(op.b);
  const auto each = [&](auto function) HWY_ATTR {
    fill_row(Floats(), out, width,
             [&](int x) HWY_ATTR { return function(Real(load(Floats(), in + x))).v; });
  };
  switch (op.function) {
    case graph::Curve::Function::clamp:
      return each([&](Real x) HWY_ATTR { return select(x < a, a, select(x > b, b, x)); });
    case graph::Curve::Function::floor: return each([&](Real x) HWY_ATTR { return floor_of(x); });
    case graph::Curve::Function::truncate:
      return each([&](Real x) HWY_ATTR { return Real(hn::Trunc(x.v)); });
    case graph::Curve::Function::invert_from:
      return each([&](Real x) HWY_ATTR { return select(x < a, x, b - x); });
    case graph::Curve::Function::power: break;
  }
  for (int x = 0; x < width; ++x) out[x] = static_cast<float>(op.map(in[x], 0, DType::float32));
}

const MixingKernels* mixing_table() {
  static constexpr MixingKernels kKernels{
      {formula<float>, combine<float>}, {formula<uint8_t>, combine<uint8_t>}, weighted_sum, curve};
  return &kKernels;
}

}  // namespace pyflame_vision::backends::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pyflame_vision::backends::cpu {

HWY_EXPORT(mixing_table);

const MixingKernels* mixing_kernels() { return HWY_DYNAMIC_DISPATCH(mixing_table)(); }

}  // namespace pyflame_vision::backends::cpu
#endif
