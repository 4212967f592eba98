#include <limits>
#include <numbers>

#include "backends/cpu/ops/op_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/ops/box_kernels.cpp"
#include <hwy/foreach_target.h>
// clang-format off
#include <hwy/highway.h>
#include <hwy/contrib/math/math-inl.h>
// clang-format on

#include "backends/cpu/kernels/vector_ops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pyflame_vision::backends::cpu::HWY_NAMESPACE {

/// A vector of boxes. The arithmetic is in torchvision's order, since NMS must decide as it does.
template <class T>
struct BoxVector {
  using D = hn::CappedTag<T, kMostLanes>;
  using V = hn::Vec<D>;

  explicit BoxVector(const Box<T>& box)
      : x1(all(box.x1)), y1(all(box.y1)), x2(all(box.x2)), y2(all(box.y2)) {}
  BoxVector(const BoxColumns<T>& boxes, int64_t at)
      : x1(load(D(), boxes.x1 + at)),
        y1(load(D(), boxes.y1 + at)),
        x2(load(D(), boxes.x2 + at)),
        y2(load(D(), boxes.y2 + at)) {}

  static V all(double value) { return hn::Set(D(), static_cast<T>(value)); }
  static V positive(V value) { return hn::Max(value, all(0)); }
  static V ratio(V part, V whole) { return hn::IfThenZeroElse(whole == all(0), part / whole); }

  V area() const { return (x2 - x1) * (y2 - y1); }
  V shared_with(const BoxVector& other) const {
    return positive(hn::Min(x2, other.x2) - hn::Max(x1, other.x1)) *
           positive(hn::Min(y2, other.y2) - hn::Max(y1, other.y1));
  }
  V united_with(const BoxVector& other, V shared) const { return area() + other.area() - shared; }

  V x1, y1, x2, y2;
};

template <class T, Overlap Kind>
HWY_INLINE auto overlap_at(const OverlapRow<T>& row, const BoxVector<T>& a,
                           const BoxColumns<T>& others, int64_t at) {
  using B = BoxVector<T>;
  const B b(others, at);
  const auto shared = a.shared_with(b);
  const auto united = a.united_with(b, shared);
  const auto iou = B::ratio(shared, united);
  if constexpr (Kind == Overlap::plain) return iou;

  const auto width = B::positive(hn::Max(a.x2, b.x2) - hn::Min(a.x1, b.x1));
  const auto height = B::positive(hn::Max(a.y2, b.y2) - hn::Min(a.y1, b.y1));
  if constexpr (Kind == Overlap::generalized)
    return iou - B::ratio(width * height - united, width * height);

  const auto across = ((a.x1 + a.x2) - (b.x1 + b.x2)) * B::all(0.5);
  const auto down = ((a.y1 + a.y2) - (b.y1 + b.y2)) * B::all(0.5);
  const auto diagonal = width * width + height * height + B::all(row.eps);
  const auto distance_iou = iou - B::ratio(across * across + down * down, diagonal);
  if constexpr (Kind == Overlap::distance) return distance_iou;

  const auto turn = B::all(row.aspect) - load(typename B::D(), row.aspects + at);
  const auto mismatch = B::all(4 / (std::numbers::pi * std::numbers::pi)) * (turn * turn);
  return distance_iou - B::ratio(mismatch, B::all(1) - iou + mismatch + B::all(row.eps)) * mismatch;
}

template <class T, Overlap Kind>
void overlaps_of(const OverlapRow<T>& row, const BoxColumns<T>& others, int64_t count, T* out) {
  const typename BoxVector<T>::D d;
  const BoxVector<T> box(row.box);
  for (int64_t at = 0; at < count; at += lanes(d))
    store_up_to(overlap_at<T, Kind>(row, box, others, at), d, out + at,
                static_cast<int>(std::min<int64_t>(count - at, kMostLanes)));
}

template <class T>
void overlaps(const OverlapRow<T>& row, const BoxColumns<T>& others, int64_t count, T* out) {
  static constexpr std::array kByKind{
      overlaps_of<T, Overlap::plain>, overlaps_of<T, Overlap::generalized>,
      overlaps_of<T, Overlap::distance>, overlaps_of<T, Overlap::complete>};
  kByKind[static_cast<int>(row.kind)](row, others, count, out);
}

template <class T>
void suppress(const Box<T>& box, const BoxColumns<T>& others, int begin, int end, T threshold,
              T* HWY_RESTRICT marks) {
  const typename BoxVector<T>::D d;
  const BoxVector<T> kept(box);
  for (int at = begin; at < end; at += lanes(d)) {
    const BoxVector<T> other(others, at);
    const auto shared = kept.shared_with(other);
    const auto over = shared / kept.united_with(other, shared) > hn::Set(d, threshold);
    hn::StoreU(hn::IfThenElse(over, hn::Set(d, 1), load(d, marks + at)), d, marks + at);
  }
}

template <class T>
int decay(const Box<T>& box, const BoxColumns<T>& others, int count, const Decay& rule,
          T* HWY_RESTRICT scores) {
  using B = BoxVector<T>;
  const typename B::D d;
  const B picked(box);
  const auto gone = B::all(-std::numeric_limits<double>::infinity());
  auto highest = gone;
  for (int at = 0; at < count; at += lanes(d)) {
    const B other(others, at);
    const auto shared = picked.shared_with(other);
    auto score = load(d, scores + at);
    const auto touched = hn::And(shared > B::all(0), score > gone);
    if (!hn::AllFalse(d, touched)) {
      const auto iou = B::ratio(shared, picked.united_with(other, shared));
      const auto weight =
          rule.linear ? B::all(1) - hn::IfThenElseZero(iou >= B::all(rule.iou_threshold), iou)
                      : hn::Exp(d, hn::Neg(iou * iou) / B::all(rule.sigma));
      const auto lowered = score * weight;
      const auto stays = lowered >= B::all(rule.score_threshold);
      score = hn::IfThenElse(touched, hn::IfThenElse(stays, lowered, gone), score);
      hn::StoreU(score, d, scores + at);
    }
    highest = hn::Max(highest, score);
  }
  highest = hn::MaxOfLanes(d, highest);
  for (int at = 0; at < count; at += lanes(d))
    if (const auto lane = hn::FindFirstTrue(d, load(d, scores + at) == highest); lane >= 0)
      return at + static_cast<int>(lane);
  return 0;
}

const std::pair<BoxKernels<float>, BoxKernels<double>>* box_tables() {
  static constexpr std::pair<BoxKernels<float>, BoxKernels<double>> kKernels{
      {overlaps<float>, suppress<float>, decay<float>},
      {overlaps<double>, suppress<double>, decay<double>}};
  return &kKernels;
}

}  // namespace pyflame_vision::backends::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pyflame_vision::backends::cpu {

HWY_EXPORT(box_tables);

template <class T>
const BoxKernels<T>& box_kernels() {
  return std::get<BoxKernels<T>>(*HWY_DYNAMIC_DISPATCH(box_tables)());
}

template const BoxKernels<float>& box_kernels();
template const BoxKernels<double>& box_kernels();

}  // namespace pyflame_vision::backends::cpu
#endif
