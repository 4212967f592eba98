// The horizontal pass on bytes. Each 32-bit lane of a vector belongs to one row of a band, so all
// lanes share a weight, and none idles whatever the number of channels or taps.

#include "backends/cpu/band_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/band_kernels.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/vector_ops-inl.h"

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

/// A block from one row and, if there is a second, one from the fourth row after it.
template <class D = Bytes>
HWY_INLINE hn::Vec<D> load_blocks(const std::byte* const* row, ptrdiff_t at) {
  if constexpr (hn::MaxLanes(D()) == 16) {
    return load(D(), row[0] + at);
  } else {
    const hn::Half<D> half;
    return hn::Combine(D(), load(half, row[4] + at), load(half, row[0] + at));
  }
}

template <class D = Bytes>
HWY_INLINE void store_blocks(hn::Vec<D> v, uint8_t* to, ptrdiff_t row_stride) {
  if constexpr (hn::MaxLanes(D()) == 16) {
    hn::Store(v, D(), to);
  } else {
    const hn::Half<D> half;
    hn::Store(hn::LowerHalf(half, v), half, to);
    hn::Store(hn::UpperHalf(half, v), half, to + 4 * row_stride);
  }
}

template <bool IsPlanar>
void turn_words(const BandTurn& turn, Upcoming& upcoming) {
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
    std::array<WordVec, 4> words;
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i)
      words[i] = hn::BitCast(Words(), hn::TableLookupBytes(load_blocks(&rows[i], at), selector));
    words = transposed(words);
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
template <int Channels, int Pairs>
void sum_pairs(const BandSums& sums, Upcoming& upcoming) {
  // The stores cannot alias copies.
  const int32_t* const columns = sums.columns;
  const Row out = sums.out;
  const int width = sums.width;
  const int lines = sums.lines_per_four;
  const ptrdiff_t pairs = Pairs != 0 ? Pairs : sums.pairs;
  const int shift = sums.shift;
  const WordVec half = hn::Set(Words(), 1 << (shift - 1));
  alignas(16) static constexpr uint8_t kByRow[] = {0, 4, 8,  12, 1, 5, 9,  13,
                                                   2, 6, 10, 14, 3, 7, 11, 15};
  const int32_t* taps = sums.taps;
  Upcoming ahead = upcoming;

  const auto next_pixel = [&]() HWY_ATTR __attribute__((always_inline)) {
    std::array<WordVec, Channels> pixel;
#pragma GCC unroll 3
    for (WordVec& sum : pixel) sum = half;
    const int32_t* in = columns + taps[0];
#pragma GCC unroll 5
    for (ptrdiff_t pair = 0; pair < pairs; ++pair) {
      const WordVec weights = hn::Set(Words(), taps[1 + pair]);
#pragma GCC unroll 3
      for (int c = 0; c < Channels; ++c)
        pixel[c] = add_pair_products(pixel[c], load(Bytes(), in + pair * kColumnStride + c * kRows),
                                     weights);
    }
    taps += 1 + pairs;
#pragma GCC unroll 3
    for (WordVec& sum : pixel) sum = hn::ShiftRightSame(sum, shift);
    return pixel;
  };

  for (int x = 0; x < width; x += BandSums::kGroup) {
    std::array<WordVec, 4> fours[Channels];  // Each word: four pixels of one row.
#pragma GCC unroll 1
    for (int i = 0; i < 4; ++i) {
      for (int line = 0; line < lines; ++line) ahead.fetch_line();
      const auto a = next_pixel(), b = next_pixel(), c = next_pixel(), d = next_pixel();
#pragma GCC unroll 3
      for (int k = 0; k < Channels; ++k)
        fours[k][i] = hn::BitCast(Words(), hn::TableLookupBytes(pack_bytes(a[k], b[k], c[k], d[k]),
                                                                hn::LoadDup128(Bytes(), kByRow)));
    }
#pragma GCC unroll 3
    for (int c = 0; c < Channels; ++c) {
      const auto rows = transposed(fours[c]);
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i)
        store_blocks(hn::BitCast(Bytes(), rows[i]),
                     out.channel<uint8_t>(c) + i * out.row_stride + x, out.row_stride);
    }
  }
  upcoming = ahead;
}

void sum(const BandSums& sums, Upcoming& upcoming) {
  static constexpr std::array kForThree{sum_pairs<3, 0>, sum_pairs<3, 0>, sum_pairs<3, 2>,
                                        sum_pairs<3, 3>, sum_pairs<3, 4>, sum_pairs<3, 5>};
  if (sums.channels == 1)
    return (sums.pairs == 2 ? sum_pairs<1, 2> : sum_pairs<1, 0>)(sums, upcoming);
  kForThree[sums.pairs < std::ssize(kForThree) ? sums.pairs : 0](sums, upcoming);
}

const BandKernels* band_table() {
  static constexpr BandKernels kKernels{kRows, turn, sum};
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
