#include <algorithm>
#include <cmath>

#include "nn/kernels/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nn/kernels/row_kernels.cpp"
#include <hwy/foreach_target.h>

#include "nn/kernels/activation-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pyflame_vision::nn::HWY_NAMESPACE {

HWY_FLATTEN void activate(Activation activation, const float* in, float* out, int64_t count) {
  using Kind = Activation::Kind;
  const auto map = [&](auto function) HWY_ATTR { map_row(in, out, count, function); };
  switch (activation.kind) {
    case Kind::identity:
    case Kind::relu:
    case Kind::relu6: return map(Clamp(activation));
    case Kind::leaky_relu:
      return map([&](V x) HWY_ATTR {
        return hn::IfThenElse(x < all(0), x * all(activation.negative_slope), x);
      });
    case Kind::sigmoid: return map([](V x) HWY_ATTR { return gated(all(1), x); });
    case Kind::tanh: return map([](V x) HWY_ATTR { return gated(all(2), x + x) - all(1); });
    case Kind::silu: return map([](V x) HWY_ATTR { return gated(x, x); });
    case Kind::gelu: return map([](V x) HWY_ATTR { return gelu(x); });
    case Kind::gelu_tanh:
      return map([](V x) HWY_ATTR {
        return gated(x, x * hn::MulAdd(x * x, all(0.0713548163F), all(1.59576912F)));
      });
    case Kind::hardsigmoid: return map([](V x) HWY_ATTR { return hard_gate(x); });
    case Kind::hardswish: return map([](V x) HWY_ATTR { return x * hard_gate(x); });
  }
}

template <class Function>
HWY_INLINE void walk_with(const Walk& walk, Function function) {
  const auto [to_step, a_step, b_step] = walk.stride;
  const bool vectors = to_step == 1 && (a_step == 0 || a_step == 1) && (b_step == 0 || b_step == 1);
  const int64_t columns = walk.columns;
  for (int64_t row = 0; row < walk.rows; ++row) {
    float* to = walk.start[0] + row * walk.row_stride[0];
    const float* a = walk.start[1] + row * walk.row_stride[1];
    const float* b = walk.start[2] + row * walk.row_stride[2];
    int64_t i = 0;
    for (; vectors && i + kLanes <= columns; i += kLanes)
      store(function(a_step == 1 ? load(a + i) : all(*a), b_step == 1 ? load(b + i) : all(*b)),
            to + i);
    for (; i < columns; ++i) to[i * to_step] = function(a[i * a_step], b[i * b_step]);
  }
}

void combine(op::Binary kind, const Walk& walk) {
  switch (kind) {
    case op::Binary::add: return walk_with(walk, [](auto a, auto b) HWY_ATTR { return a + b; });
    case op::Binary::subtract:
      return walk_with(walk, [](auto a, auto b) HWY_ATTR { return a - b; });
    case op::Binary::multiply:
      return walk_with(walk, [](auto a, auto b) HWY_ATTR { return a * b; });
    case op::Binary::divide: return walk_with(walk, [](auto a, auto b) HWY_ATTR { return a / b; });
    case op::Binary::first: return walk_with(walk, [](auto a, auto) HWY_ATTR { return a; });
  }
}

template <class Term>
HWY_INLINE float sum_of(const float* in, int64_t count, Term term) {
  V even = all(0), odd = all(0);
  int64_t i = 0;
  for (; i + 2 * kLanes <= count; i += 2 * kLanes) {
    even = even + term(load(in + i));
    odd = odd + term(load(in + i + kLanes));
  }
  for (; i < count; i += kLanes)
    even = even + hn::IfThenElseZero(hn::FirstN(D(), count - i), term(load(in + i)));
  return hn::GetLane(hn::SumOfLanes(D(), even + odd));
}

void layer_norm(const float* in, const float* weight, const float* bias, float eps, float* out,
                int64_t count) {
  const auto size = static_cast<float>(count);
  const V mean = all(sum_of(in, count, [](V x) HWY_ATTR { return x; }) / size);
  const float squares = sum_of(in, count, [&](V x) HWY_ATTR { return (x - mean) * (x - mean); });
  const V scale = all(1 / std::sqrt(squares / size + eps));
  for (int64_t i = 0; i < count; i += kLanes)
    store(hn::MulAdd((load(in + i) - mean) * scale, load(weight + i), load(bias + i)), out + i,
          count - i);
}

HWY_FLATTEN void softmax(const float* in, float* out, int64_t count) {
  V highest = all(-kInfinity);
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) highest = hn::Max(highest, load(in + i));
  for (; i < count; ++i) highest = hn::Max(highest, all(in[i]));
  highest = hn::MaxOfLanes(D(), highest);
  // What would end up denormal becomes zero, so that it does not slow the product that follows.
  map_row(in, out, count, [&](V x) HWY_ATTR {
    return hn::IfThenZeroElse(x - highest < all(-60), exponential(x - highest));
  });
  const V share = all(1 / sum_of(out, count, [](V x) HWY_ATTR { return x; }));
  map_row(out, out, count, [&](V x) HWY_ATTR { return x * share; });
}

const RowKernels* row_table() {
  static constexpr RowKernels kKernels{combine, activate, layer_norm, softmax};
  return &kKernels;
}

}  // namespace pyflame_vision::nn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pyflame_vision::nn {

HWY_EXPORT(row_table);

const RowKernels& row_kernels() { return *HWY_DYNAMIC_DISPATCH(row_table)(); }

}  // namespace pyflame_vision::nn
#endif
