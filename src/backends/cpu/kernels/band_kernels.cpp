// The resize of bytes. Going across, each 32-bit lane of a vector belongs to one row of a band, so
// all lanes share a weight, and none idles whatever the number of channels or taps.

#include "backends/cpu/kernels/band_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/band_kernels.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/vector_ops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pyflame_vision::backends::cpu::HWY_NAMESPACE {
#if HWY_TARGET == HWY_SCALAR

const BandKernels* band_table() { return nullptr; }

#else

constexpr ptrdiff_t kRows = hn::MaxLanes(Words());
constexpr ptrdiff_t kColumnStride = 3 * kRows;

/// Transposes the 4 x 4 words in each 128-bit block.
HWY_INLINE std::array<WordVec, 4> transposed(const std::array<WordVec, 4>& v) {
  const hn::Repartition<uint64_t, Words> d;
  const auto low01 = hn::BitCast(d, hn::InterleaveLower(Words(), v[0], v[1]));
  const auto low23 = hn::BitCast(d, hn::InterleaveLower(Words(), v[2], v[3]));
  const auto high01 = hn::BitCast(d, hn::InterleaveUpper(Words(), v[0], v[1]));
  const auto high23 = hn::BitCast(d, hn::InterleaveUpper(Words(), v[2], v[3]));
  return {hn::BitCast(Words(), hn::InterleaveLower(d, low01, low23)),
          hn::BitCast(Words(), hn::InterleaveUpper(d, low01, low23)),
          hn::BitCast(Words(), hn::InterleaveLower(d, high01, high23)),
          hn::BitCast(Words(), hn::InterleaveUpper(d, high01, high23))};
}

/// A block from every fourth row.
template <class D = Bytes>
HWY_INLINE hn::Vec<D> load_blocks(const std::byte* const* row, ptrdiff_t at) {
  if constexpr (hn::MaxLanes(D()) == 16) {
    return load(D(), row[0] + at);
  } else {
    using Half = hn::Half<D>;
    return hn::Combine(D(), load_blocks<Half>(row + hn::MaxLanes(Half()) / 4, at),
                       load_blocks<Half>(row, at));
  }
}

template <class D = Words>
HWY_INLINE void store_blocks(hn::Vec<D> v, std::byte* to, ptrdiff_t stride) {
  if constexpr (hn::MaxLanes(D()) == 4) {
    hn::Store(v, D(), reinterpret_cast<int32_t*>(to));
  } else {
    using Half = hn::Half<D>;
    store_blocks<Half>(hn::LowerHalf(Half(), v), to, stride);
    store_blocks<Half>(hn::UpperHalf(Half(), v), to + hn::MaxLanes(Half()) / 4 * stride, stride);
  }
}

/// Clamped to levels, as 16-bit numbers. Each block holds that block of `a`, then of `b`.
HWY_INLINE WordVec levels_in_pairs(WordVec a, WordVec b) {
#ifdef PYFLAME_VISION_X86
  const hn::Vec<Shorts> positive{PYFLAME_VISION_X86(packus_epi32)(a.raw, b.raw)};
#else
  const auto positive = hn::Max(hn::ReorderDemote2To(Shorts(), a, b), hn::Zero(Shorts()));
#endif
  return hn::BitCast(Words(), hn::Min(positive, hn::Set(Shorts(), 255)));
}

/// Within each block, of `a` and then of `b`.
HWY_INLINE std::array<WordVec, 2> even_and_odd_words(WordVec a, WordVec b) {
#ifdef PYFLAME_VISION_X86
  const hn::RebindToFloat<Words> d;
  const auto x = hn::BitCast(d, a).raw, y = hn::BitCast(d, b).raw;
  const hn::Vec<decltype(d)> even{PYFLAME_VISION_X86(shuffle_ps)(x, y, _MM_SHUFFLE(2, 0, 2, 0))};
  const hn::Vec<decltype(d)> odd{PYFLAME_VISION_X86(shuffle_ps)(x, y, _MM_SHUFFLE(3, 1, 3, 1))};
  return {hn::BitCast(Words(), even), hn::BitCast(Words(), odd)};
#else
  return {hn::ConcatEven(Words(), b, a), hn::ConcatOdd(Words(), b, a)};
#endif
}

template <bool IsPlanar>
HWY_FLATTEN void turn_words(const BandTurn& turn, Upcoming& upcoming) {
  const auto rows = turn.rows;
  const ByteVec selector = hn::LoadDup128(Bytes(), turn.selector);
  const hn::RebindToUnsigned<Shorts> d;
  constexpr ptrdiff_t kWordStride = IsPlanar ? 2 * kColumnStride : kRows;
  constexpr ptrdiff_t kLoadStride = (IsPlanar ? 8 : 2) * kColumnStride;
  const ptrdiff_t step = turn.step;
  int32_t* to = turn.out;
  Upcoming ahead = upcoming;
  for (ptrdiff_t at = turn.begin, end = turn.end; at < end; at += step, to += kLoadStride) {
    ahead.fetch_line();
    const auto words = transposed(abreast<4>([&](int i) HWY_ATTR {
      return hn::BitCast(Words(), hn::TableLookupBytes(load_blocks(&rows[i], at), selector));
    }));
#pragma GCC unroll 4
    for (int i = 0; i < (IsPlanar ? 4 : 3); ++i) {
      const auto four = hn::BitCast(d, words[i]);
      int32_t* pairs = to + i * kWordStride;
      hn::Store(hn::BitCast(Words(), hn::And(four, hn::Set(d, 255))), Words(), pairs);
      hn::Store(hn::BitCast(Words(), hn::ShiftRight<8>(four)), Words(), pairs + kColumnStride);
    }
  }
  upcoming = ahead;
}

void turn(const BandTurn& turn, Upcoming& upcoming) {
  turn.is_planar ? turn_words<true>(turn, upcoming) : turn_words<false>(turn, upcoming);
}

// `Pairs` is sums.pairs where that is small enough to unroll, else 0.
template <int Digits, int Channels, int Pairs>
HWY_FLATTEN void sum_pairs(const BandSums& sums, Upcoming& upcoming) {
  // The stores cannot alias copies.
  const int32_t* const columns = sums.columns;
  const Row out = sums.out;
  const int width = sums.width;
  const int lines = sums.lines_per_group;
  const ptrdiff_t pairs = Pairs != 0 ? Pairs : sums.pairs;
  const int shift = sums.shift;
  const WordVec half = hn::Set(Words(), 1 << (shift - 1));
  const int32_t* taps = sums.taps;
  Upcoming ahead = upcoming;

  const auto next_pixel = [&]() HWY_ATTR {
    PairSums<Channels, Digits> sum(half);
    const int32_t* in = columns + *taps++;
#pragma GCC unroll 5
    for (ptrdiff_t pair = 0; pair < pairs; ++pair, in += kColumnStride, taps += Digits)
      sum.add(
          abreast<Channels>([&](ptrdiff_t c) HWY_ATTR { return load(Bytes(), in + c * kRows); }),
          taps);
    return sum.shifted_by(shift);
  };
  const auto next_two = [&]() HWY_ATTR {
    const auto left = next_pixel(), right = next_pixel();
    return abreast<Channels>([&](int c) HWY_ATTR { return levels_in_pairs(left[c], right[c]); });
  };

  for (ptrdiff_t x = 0; x < width; x += BandSums::kGroup) {
    for (int line = 0; line < lines; ++line) ahead.fetch_line();
    const auto left = next_two(), right = next_two();
#pragma GCC unroll 3
    for (int c = 0; c < Channels; ++c) {
      const auto [upper, lower] = even_and_odd_words(left[c], right[c]);
      std::byte* to = out.channel(c) + x * sizeof(int32_t);
      store_blocks(upper, to, 2 * out.row_stride);
      store_blocks(lower, to + out.row_stride, 2 * out.row_stride);
    }
  }
  upcoming = ahead;
}

template <int Digits>
void sum_digits(const BandSums& sums, Upcoming& upcoming) {
  static constexpr std::array kForThree{sum_pairs<Digits, 3, 0>, sum_pairs<Digits, 3, 0>,
                                        sum_pairs<Digits, 3, 2>, sum_pairs<Digits, 3, 3>,
                                        sum_pairs<Digits, 3, 4>, sum_pairs<Digits, 3, 5>};
  if (sums.channels == 1)
    return (sums.pairs == 2 ? sum_pairs<Digits, 1, 2> : sum_pairs<Digits, 1, 0>)(sums, upcoming);
  kForThree[sums.pairs < std::ssize(kForThree) ? sums.pairs : 0](sums, upcoming);
}

void sum(const BandSums& sums, Upcoming& upcoming) {
  (sums.digits == 1 ? sum_digits<1> : sum_digits<2>)(sums, upcoming);
}

template <int Digits, int Pairs>
HWY_FLATTEN void down_pairs(const DownSums& sums, int count, const Row& out,
                            const ImageSpec& spec) {
  // The stores cannot alias copies.
  std::array<const std::byte*, Pairs> few_rows;
  std::array<int32_t, size_t{Pairs} * Digits> few_weights;
  std::copy_n(sums.rows, Pairs, few_rows.begin());
  std::copy_n(sums.weights, few_weights.size(), few_weights.begin());
  const std::byte* const* rows = Pairs != 0 ? few_rows.data() : sums.rows;
  const int32_t* weights = Pairs != 0 ? few_weights.data() : sums.weights;
  const ptrdiff_t pairs = Pairs != 0 ? Pairs : count;
  const int shift = sums.shift;
  const WordVec half = hn::Set(Words(), 1 << (shift - 1));
  for (int c = 0; c < spec.channels; ++c) {
    const ptrdiff_t plane = c * sums.channel_stride;
    const auto levels = [&](ptrdiff_t x) HWY_ATTR {
      PairSums<4, Digits> sum(half);
#pragma GCC unroll 6
      for (ptrdiff_t pair = 0; pair < pairs; ++pair) {
        const auto* in = reinterpret_cast<const int32_t*>(rows[pair] + plane) + x;
        sum.add(abreast<4>([&](ptrdiff_t i) HWY_ATTR { return load(Bytes(), in + i * kRows); }),
                weights + pair * Digits);
      }
      return sum.shifted_by(shift);
    };
    if (sums.forms.empty()) {
      fill_row(Bytes(), out.channel(c), spec.size.width, [&](ptrdiff_t x) HWY_ATTR {
        const auto v = levels(x);
        return pack_bytes_in_order(v[0], v[1], v[2], v[3]);
      });
      continue;
    }
    const hn::RebindToFloat<Words> d;
    fill_row_through(sums.forms[c], d, out.channel<float>(c), spec.size.width,
                     [&](ptrdiff_t x) HWY_ATTR {
                       const auto v = levels(x);
                       return abreast<4>([&](int i) HWY_ATTR { return hn::ConvertTo(d, v[i]); });
                     });
  }
}

template <int Digits>
void down_digits(const DownSums& sums, int pairs, const Row& out, const ImageSpec& spec) {
  static constexpr std::array kByPairs{
      down_pairs<Digits, 0>, down_pairs<Digits, 1>, down_pairs<Digits, 2>, down_pairs<Digits, 3>,
      down_pairs<Digits, 4>, down_pairs<Digits, 5>, down_pairs<Digits, 6>};
  kByPairs[pairs < std::ssize(kByPairs) ? pairs : 0](sums, pairs, out, spec);
}

void down(const DownSums& sums, int pairs, const Row& out, const ImageSpec& spec) {
  (sums.digits == 1 ? down_digits<1> : down_digits<2>)(sums, pairs, out, spec);
}

const BandKernels* band_table() {
  static constexpr BandKernels kKernels{kRows, turn, sum, down};
  return &kKernels;
}

#endif
}  // namespace pyflame_vision::backends::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pyflame_vision::backends::cpu {

HWY_EXPORT(band_table);

const BandKernels* band_kernels() { return HWY_DYNAMIC_DISPATCH(band_table)(); }

}  // namespace pyflame_vision::backends::cpu
#endif
