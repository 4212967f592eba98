#include "backends/cpu/kernels/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/filter_kernels.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/vector_ops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pyflame_vision::backends::cpu::HWY_NAMESPACE {
#if HWY_TARGET == HWY_SCALAR

const FilterKernels* filter_table() { return nullptr; }

#else

// `Pairs` is the number of pairs where that is small enough to unroll, else 0.
template <int Digits, int Pairs>
HWY_FLATTEN void down_fixed_pairs(const Window& window, const int32_t* HWY_RESTRICT weights,
                                  int shift, const Row& planes, const ImageSpec& spec) {
  const std::byte* const* HWY_RESTRICT rows = window.rows;
  const ptrdiff_t pairs = Pairs != 0 ? Pairs : (window.count + 1) / 2;
  const Bytes d;
  const WordVec half = hn::Set(Words(), 1 << (shift - 1));
  const ByteVec zero = hn::Zero(d);
  for (int c = 0; c < spec.channels; ++c) {
    const ptrdiff_t offset = c * window.channel_stride;
    std::byte* HWY_RESTRICT out = planes.channel(c);
    fill_row(
        d, out, spec.size.width, [&](int x) HWY_ATTR __attribute__((always_inline)) {
          PairSums<4, Digits> sums(half);
          for (ptrdiff_t pair = 0; pair < pairs; ++pair) {
            const ByteVec upper = load(d, rows[2 * pair] + offset + x);
            const ByteVec lower = load(d, rows[2 * pair + 1] + offset + x);
            const ByteVec left = hn::InterleaveLower(d, upper, lower);
            const ByteVec right = hn::InterleaveUpper(d, upper, lower);
            sums.add({hn::InterleaveLower(d, left, zero), hn::InterleaveUpper(d, left, zero),
                      hn::InterleaveLower(d, right, zero), hn::InterleaveUpper(d, right, zero)},
                     weights + pair * Digits);
          }
          const auto levels = sums.shifted_by(shift);
          return pack_bytes(levels[0], levels[1], levels[2], levels[3]);
        });
  }
}

template <int Digits>
void down_fixed_digits(const Window& window, const int32_t* weights, int shift, const Row& out,
                       const ImageSpec& spec) {
  static constexpr std::array kByPairs{down_fixed_pairs<Digits, 0>, down_fixed_pairs<Digits, 1>,
                                       down_fixed_pairs<Digits, 2>, down_fixed_pairs<Digits, 3>,
                                       down_fixed_pairs<Digits, 4>, down_fixed_pairs<Digits, 5>};
  const int pairs = (window.count + 1) / 2;
  kByPairs[pairs < std::ssize(kByPairs) ? pairs : 0](window, weights, shift, out, spec);
}

void down_fixed(const Window& window, const int32_t* weights, int digits, int shift, const Row& out,
                const ImageSpec& spec) {
  (digits == 1 ? down_fixed_digits<1> : down_fixed_digits<2>)(window, weights, shift, out, spec);
}

// `Count` independent sums, which hide each other's latency. tap(j, i) is term j of sum i.
template <int Count, class D, class Tap>
HWY_INLINE std::array<hn::Vec<D>, Count> float_sums(D d, Tap tap, const float* weights, int count,
                                                    graph::SumOrder order) {
  auto sums = abreast<Count>([&](int i) HWY_ATTR {
    return hn::Mul(tap(order.start, i), hn::Set(d, weights[order.start]));
  });
  const auto fuse_term = [&](int j) HWY_ATTR {
#pragma GCC unroll 8
    for (int i = 0; i < Count; ++i) sums[i] = fused(tap(j, i), hn::Set(d, weights[j]), sums[i]);
  };
  if (order.start == 1) fuse_term(0);
  int j = order.start + 1;
  for (; j <= order.last_unfused; ++j) {
#pragma GCC unroll 8
    for (int i = 0; i < Count; ++i)
      sums[i] = hn::Add(sums[i], hn::Mul(tap(j, i), hn::Set(d, weights[j])));
  }
  for (; j < count; ++j) fuse_term(j);
  return sums;
}

HWY_FLATTEN void across_float(const float* in, const graph::Filter& filter,
                              float* HWY_RESTRICT out) {
  const hn::FixedTag<float, 4> d;
  const graph::TapTable& table = *filter.table;
  const graph::Summation summation = table.summation;
  const int step = filter.entries.is_mirror() ? -1 : 1;
  ptrdiff_t entry = filter.entries[0];
  for (ptrdiff_t x = 0; x < filter.entries.size(); ++x, entry += step) {
    const float* taps = in + ptrdiff_t{4} * (table.first[entry] - filter.origin);
    const int count = table.count[entry];
    const auto tap = [&](ptrdiff_t j, int) HWY_ATTR { return hn::LoadU(d, taps + 4 * j); };
    hn::StoreU(float_sums<1>(d, tap, &table.weights[entry * table.stride], count,
                             graph::SumOrder::of(summation, count))[0],
               d, out + 4 * x);
  }
}

HWY_FLATTEN void down_float(const std::byte* const* HWY_RESTRICT rows, ptrdiff_t offset,
                            const float* HWY_RESTRICT weights, int count, graph::SumOrder order,
                            float* HWY_RESTRICT out, int width) {
  const hn::ScalableTag<float> d;
  const ptrdiff_t step = lanes(d);
  ptrdiff_t x = 0;
  const auto make = [&]<int Together>() HWY_ATTR {
    const auto tap = [&](int j, ptrdiff_t i) HWY_ATTR {
      return load(d, rows[j] + offset + (x + i * step) * sizeof(float));
    };
    const auto sums = float_sums<Together>(d, tap, weights, count, order);
#pragma GCC unroll 8
    for (int i = 0; i < Together; ++i, x += step)
      if (Together > 4 || x < width)
        store_up_to(sums[i], d, out + x, Together > 4 ? step : width - x);
  };
  // It takes eight sums to keep both multipliers busy.
  while (x + 8 * step <= width) make.template operator()<8>();
  while (x < width) make.template operator()<4>();
}

// Seven vectors at once nearly hide the latency, and divide the usual widths.
HWY_FLATTEN void convolve_across(const Row& in, std::span<const float> weights, const Row& out,
                                 const ImageSpec& spec) {
  const hn::ScalableTag<float> d;
  constexpr ptrdiff_t kLanes = hn::MaxLanes(d);
  constexpr ptrdiff_t kGroup = 7 * kLanes;
  const int width = spec.size.width;
  for (int c = 0; c < spec.channels; ++c) {
    const float* from = in.channel<float>(c);
    float* to = out.channel<float>(c);
    const auto sums_at = [&]<int Count>(ptrdiff_t x) HWY_ATTR {
      const auto tap = [&](ptrdiff_t j, ptrdiff_t i)
                           HWY_ATTR { return hn::LoadU(d, from + x + j + i * kLanes); };
      return float_sums<Count>(d, tap, weights.data(), static_cast<int>(weights.size()), {0, -1});
    };
    if (width < kGroup) {
      fill_row(d, to, width, [&](int x) HWY_ATTR { return sums_at.template operator()<1>(x)[0]; });
      continue;
    }
    for (ptrdiff_t next = 0; next < width; next += kGroup) {
      const ptrdiff_t x = std::min(next, width - kGroup);  // The last group overlaps.
      const auto sums = sums_at.template operator()<7>(x);
#pragma GCC unroll 7
      for (int i = 0; i < 7; ++i) hn::StoreU(sums[i], d, to + x + i * kLanes);
    }
  }
}

// One row at a time would wait for the second-level cache. Here each load serves three sums.
HWY_FLATTEN void convolve_down(const Window& window, const float* weights,
                               const std::array<Row, 3>& out, const ImageSpec& spec) {
  const hn::ScalableTag<float> d;
  constexpr ptrdiff_t kLanes = hn::MaxLanes(d);
  const std::byte* const* rows = window.rows;
  const int count = window.count - 2;
  const int width = spec.size.width;
  for (int c = 0; c < spec.channels; ++c) {
    const ptrdiff_t plane = c * window.channel_stride;
    const std::array to{out[0].channel<float>(c), out[1].channel<float>(c),
                        out[2].channel<float>(c)};
    for (ptrdiff_t x = 0; x < width; x += 3 * kLanes) {
      hn::Vec<decltype(d)> sums[3][3];
#pragma GCC unroll 9
      for (int i = 0; i < 9; ++i) sums[i / 3][i % 3] = hn::Set(d, -0.0F);  // It changes no term.
      const auto add_row = [&]<int First, int Last>(ptrdiff_t row) HWY_ATTR {
        const auto* in = reinterpret_cast<const float*>(rows[row] + plane) + x;
#pragma GCC unroll 3
        for (int i = 0; i < 3; ++i) {
          const auto value = hn::LoadU(d, in + i * kLanes);
#pragma GCC unroll 3
          for (int k = First; k <= Last; ++k)
            sums[k][i] = fused(value, hn::Set(d, weights[row - k]), sums[k][i]);
        }
      };
      add_row.template operator()<0, 0>(0);
      add_row.template operator()<0, 1>(1);
#pragma GCC unroll 1
      for (ptrdiff_t row = 2; row < count; ++row) add_row.template operator()<0, 2>(row);
      add_row.template operator()<1, 2>(count);
      add_row.template operator()<2, 2>(count + 1);
#pragma GCC unroll 9
      for (int i = 0; i < 9; ++i) hn::Store(sums[i / 3][i % 3], d, to[i / 3] + x + i % 3 * kLanes);
    }
  }
}

const FilterKernels* filter_table() {
  static constexpr FilterKernels kKernels{down_fixed, across_float, down_float, convolve_across,
                                          convolve_down};
  return &kKernels;
}

#endif
}  // namespace pyflame_vision::backends::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pyflame_vision::backends::cpu {

HWY_EXPORT(filter_table);

const FilterKernels* filter_kernels() { return HWY_DYNAMIC_DISPATCH(filter_table)(); }

}  // namespace pyflame_vision::backends::cpu
#endif
