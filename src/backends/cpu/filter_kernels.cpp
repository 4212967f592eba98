#include "backends/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/filter_kernels.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/vector_ops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pyflame_vision::backends::cpu::HWY_NAMESPACE {
#if HWY_TARGET == HWY_SCALAR

const FilterKernels* filter_table() { return nullptr; }

#else

// sum + a0 b0 + a1 b1, for each pair of 16-bit lanes.
HWY_INLINE WordVec add_pair_products(WordVec sum, ByteVec pixels, WordVec weights) {
  WordVec other = hn::Zero(Words());
  const WordVec some =
      hn::ReorderWidenMulAccumulate(Words(), hn::BitCast(Shorts(), pixels),
                                    hn::BitCast(Shorts(), weights), hn::Zero(Words()), other);
  return hn::Add(sum, hn::RearrangeToOddPlusEven(some, other));
}

// Loads with the even or the odd lanes doubled. On AVX that takes no shuffle unit.
template <bool Odd>
HWY_INLINE WordVec load_doubled(const int32_t* from) {
  const hn::RebindToFloat<Words> d;
  const auto v = hn::Load(d, reinterpret_cast<const float*>(from));
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  return hn::BitCast(Words(),
                     decltype(v){Odd ? _mm256_movehdup_ps(v.raw) : _mm256_moveldup_ps(v.raw)});
#else
  return hn::BitCast(Words(), Odd ? hn::DupOdd(v) : hn::DupEven(v));
#endif
}

template <class D = Bytes>
HWY_INLINE hn::Vec<D> load_blocks(const std::byte* row, const int32_t* offsets) {
  if constexpr (hn::MaxLanes(D()) == 16) {
    return load(D(), row + offsets[0]);
  } else {
    const hn::Half<D> half;
    return hn::Combine(D(), load(half, row + offsets[1]), load(half, row + offsets[0]));
  }
}

// `Pairs` is taps.pairs where that is small enough to unroll, else 0.
template <int Pairs>
void across_fixed_pairs(const std::byte* in, const PackedTaps& taps, const Quad& planes,
                        int width) {
  const int pairs = Pairs != 0 ? Pairs : taps.pairs;
  const int shift = taps.shift;
  const ptrdiff_t load_bytes = ptrdiff_t{4} * taps.pixel_bytes;
  const WordVec half = hn::Set(Words(), 1 << (shift - 1));
  const ByteVec first_pair = hn::LoadDup128(Bytes(), taps.selectors[0]);
  const ByteVec second_pair = hn::LoadDup128(Bytes(), taps.selectors[1]);
  alignas(16) static constexpr uint8_t kByChannel[] = {0, 4, 8,  12, 1, 5, 9,  13,
                                                       2, 6, 10, 14, 3, 7, 11, 15};
  const ByteVec by_channel = hn::LoadDup128(Bytes(), kByChannel);
  __builtin_prefetch(in + 4 * taps.upcoming_row);  // Each row may be on a page of its own.
  const Quad out = planes;
  const std::byte* upcoming = in + taps.upcoming_row;
  const int32_t* offsets = taps.offsets;
  const int32_t* weights = taps.weights;

  const auto next_pixel = [&]() HWY_ATTR __attribute__((always_inline)) {
    WordVec sum = half;
    const std::byte* row = in;
#pragma GCC unroll 4
    for (int pair = 0; pair < pairs; pair += 2, row += load_bytes) {
      const ByteVec four_taps = load_blocks(row, offsets);
      const int32_t* two_pairs = weights;
      weights += lanes(Words());
      sum = add_pair_products(sum, hn::TableLookupBytesOr0(four_taps, first_pair),
                              load_doubled<false>(two_pairs));
      if (pair + 1 == pairs) break;
      sum = add_pair_products(sum, hn::TableLookupBytesOr0(four_taps, second_pair),
                              load_doubled<true>(two_pairs));
    }
    offsets += kBlocks;
    return hn::ShiftRightSame(sum, shift);
  };

  for (int x = 0; x < width; x += lanes(Bytes())) {
    WordVec fours[4];  // Each 32-bit lane: one channel of four pixels.
#pragma GCC unroll 4
    for (WordVec& four : fours) {
      for (int block = 0; block < kBlocks; ++block) __builtin_prefetch(upcoming + offsets[block]);
      const WordVec a = next_pixel();
      const WordVec b = next_pixel();
      const WordVec c = next_pixel();
      const WordVec d = next_pixel();
      four = hn::BitCast(Words(), hn::TableLookupBytes(pack_bytes(a, b, c, d), by_channel));
    }
    const hn::Repartition<uint64_t, Bytes> d64;
    const auto low01 = hn::BitCast(d64, hn::InterleaveLower(Words(), fours[0], fours[1]));
    const auto low23 = hn::BitCast(d64, hn::InterleaveLower(Words(), fours[2], fours[3]));
    const auto high01 = hn::BitCast(d64, hn::InterleaveUpper(Words(), fours[0], fours[1]));
    const auto high23 = hn::BitCast(d64, hn::InterleaveUpper(Words(), fours[2], fours[3]));
    const auto put = [&](int c, auto v) HWY_ATTR {
      if (out[c] != nullptr) store_up_to(hn::BitCast(Bytes(), v), Bytes(), out[c] + x, width - x);
    };
    put(0, hn::InterleaveLower(d64, low01, low23));
    put(1, hn::InterleaveUpper(d64, low01, low23));
    put(2, hn::InterleaveLower(d64, high01, high23));
    put(3, hn::InterleaveUpper(d64, high01, high23));
  }
}

void across_fixed(const std::byte* in, const PackedTaps& taps, const Quad& out, int width) {
  static constexpr std::array kByPairs{across_fixed_pairs<0>, across_fixed_pairs<1>,
                                       across_fixed_pairs<2>, across_fixed_pairs<3>,
                                       across_fixed_pairs<4>, across_fixed_pairs<5>};
  kByPairs[taps.pairs < std::ssize(kByPairs) ? taps.pairs : 0](in, taps, out, width);
}

template <int Pairs>
void down_fixed_pairs(const std::byte* const* HWY_RESTRICT rows, ptrdiff_t offset,
                      const int32_t* HWY_RESTRICT weights, int any_pairs, int shift,
                      std::byte* HWY_RESTRICT out, int width) {
  const ptrdiff_t pairs = Pairs != 0 ? Pairs : any_pairs;
  const Bytes d;
  const WordVec half = hn::Set(Words(), 1 << (shift - 1));
  const ByteVec zero = hn::Zero(d);
  fill_row(
      d, out, width, [&](int x) HWY_ATTR __attribute__((always_inline)) {
        WordVec sums[4] = {half, half, half, half};
        for (ptrdiff_t pair = 0; pair < pairs; ++pair) {
          const ByteVec upper = load(d, rows[2 * pair] + offset + x);
          const ByteVec lower = load(d, rows[2 * pair + 1] + offset + x);
          const ByteVec left = hn::InterleaveLower(d, upper, lower);
          const ByteVec right = hn::InterleaveUpper(d, upper, lower);
          const WordVec both = hn::Set(Words(), weights[pair]);
          sums[0] = add_pair_products(sums[0], hn::InterleaveLower(d, left, zero), both);
          sums[1] = add_pair_products(sums[1], hn::InterleaveUpper(d, left, zero), both);
          sums[2] = add_pair_products(sums[2], hn::InterleaveLower(d, right, zero), both);
          sums[3] = add_pair_products(sums[3], hn::InterleaveUpper(d, right, zero), both);
        }
        return pack_bytes(hn::ShiftRightSame(sums[0], shift), hn::ShiftRightSame(sums[1], shift),
                          hn::ShiftRightSame(sums[2], shift), hn::ShiftRightSame(sums[3], shift));
      });
}

void down_fixed(const std::byte* const* rows, ptrdiff_t offset, const int32_t* weights, int pairs,
                int shift, std::byte* out, int width) {
  static constexpr std::array kByPairs{down_fixed_pairs<0>, down_fixed_pairs<1>,
                                       down_fixed_pairs<2>, down_fixed_pairs<3>,
                                       down_fixed_pairs<4>, down_fixed_pairs<5>};
  kByPairs[pairs < std::ssize(kByPairs) ? pairs : 0](rows, offset, weights, pairs, shift, out,
                                                     width);
}

template <class D, class Tap>
HWY_INLINE auto wide_sum(D d, Tap tap, const int32_t* weights, int count, int shift) {
  const hn::Rebind<uint8_t, D> bytes;
  auto sum = hn::Set(d, 1 << (shift - 1));
  for (int j = 0; j < count; ++j)
    sum = hn::Add(sum, hn::Mul(hn::PromoteTo(d, load(bytes, tap(j))), hn::Set(d, weights[j])));
  return hn::DemoteTo(bytes, hn::ShiftRightSame(sum, shift));
}

void across_wide(const uint8_t* in, const graph::Filter& filter, uint8_t* HWY_RESTRICT out) {
  const hn::FixedTag<int32_t, 4> d;
  for (int x = 0; x < filter.entries.size(); ++x) {
    const uint8_t* taps = in + ptrdiff_t{4} * filter.first(x);
    hn::StoreU(wide_sum(
                   d, [&](ptrdiff_t j) { return taps + 4 * j; }, filter.fixed_weights(x),
                   filter.count(x), filter.table->shift),
               hn::FixedTag<uint8_t, 4>(), out + ptrdiff_t{4} * x);
  }
}

void down_wide(const std::byte* const* rows, ptrdiff_t offset, const int32_t* weights, int count,
               int shift, uint8_t* out, int width) {
  const hn::ScalableTag<int32_t> d;
  fill_row(hn::Rebind<uint8_t, decltype(d)>(), out, width, [&](int x) HWY_ATTR {
    return wide_sum(
        d, [&](int j) { return rows[j] + offset + x; }, weights, count, shift);
  });
}

// `Count` independent sums, which hide each other's latency. tap(j, i) is term j of sum i.
template <int Count, class D, class Tap>
HWY_INLINE std::array<hn::Vec<D>, Count> float_sums(D d, Tap tap, const float* weights, int count,
                                                    graph::SumOrder order) {
  std::array<hn::Vec<D>, Count> sums;
  const auto fuse_term = [&](int j) HWY_ATTR {
    for (int i = 0; i < Count; ++i) sums[i] = fused(tap(j, i), hn::Set(d, weights[j]), sums[i]);
  };
  for (int i = 0; i < Count; ++i)
    sums[i] = hn::Mul(tap(order.start, i), hn::Set(d, weights[order.start]));
  if (order.start == 1) fuse_term(0);
  int j = order.start + 1;
  for (; j <= order.last_unfused; ++j)
    for (int i = 0; i < Count; ++i)
      sums[i] = hn::Add(sums[i], hn::Mul(tap(j, i), hn::Set(d, weights[j])));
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
  constexpr int kTogether = 4;
  for (int x = 0; x < width; x += kTogether * lanes(d)) {
    const auto tap = [&](int j, int i) HWY_ATTR {
      return load(d, rows[j] + offset + (x + i * lanes(d)) * sizeof(float));
    };
    const auto sums = float_sums<kTogether>(d, tap, weights, count, order);
#pragma GCC unroll 4
    for (int i = 0; i < kTogether; ++i)
      if (const int at = x + i * lanes(d); at < width)
        store_up_to(sums[i], d, out + at, width - at);
  }
}

const FilterKernels* filter_table() {
  static constexpr FilterKernels kKernels{kBlocks,   across_fixed, down_fixed, across_wide,
                                          down_wide, across_float, down_float};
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
