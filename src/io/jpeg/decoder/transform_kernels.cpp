// The inverse cosine transform in libjpeg's integers: weights of 13 bits, down the columns and then
// along the rows, with two more bits kept in between. Its factored sums are exact, so here they are
// multiplied out. Each 128 bits of a vector work on a block of their own.

#include "io/jpeg/decoder/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "io/jpeg/decoder/transform_kernels.cpp"
#include <hwy/foreach_target.h>

#include "io/jpeg/decoder/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pyflame_vision::io::jpeg::HWY_NAMESPACE {
#if HWY_TARGET == HWY_SCALAR

Transform transform_of(int /*side*/) { return nullptr; }

#else

constexpr int kBlocksAtOnce = kVectorBytes / 16;
/// Between the passes, pictures stay within a third of this. Beyond it libjpeg's sums may wrap.
constexpr int16_t kBound = 1 << 14;

template <class D>
HWY_INLINE hn::Vec<D> load_from_each(D d, const Block* const* blocks, int place) {
  if constexpr (hn::MaxLanes(d) == 8) {
    return hn::Load(d, blocks[0]->at + place);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_from_each(half, blocks + hn::MaxLanes(half) / 8, place),
                       load_from_each(half, blocks, place));
  }
}

/// One multiply-add weighs two frequencies, so those lie side by side in this order.
constexpr int kFrequencies[kBlockSide] = {0, 2, 1, 3, 4, 6, 5, 7};

/// Picks from eight coefficients of the zigzag what they have of a pair of rows, in four columns.
struct Picker {
  alignas(kVectorBytes) uint8_t bytes[kVectorBytes];
  bool picks_any;
};

constexpr Picker picker_for(int pair, int half, int eight) {
  Picker picker{};
  for (int i = 0; i < kVectorBytes; ++i) {
    const int row = kFrequencies[2 * pair + i / 2 % 2], column = kFrequencies[4 * half + i / 4 % 4];
    const int diagonal = row + column, along = diagonal % 2 != 0 ? row : column;
    const int k = diagonal < 8
                      ? diagonal * (diagonal + 1) / 2 + along
                      : 64 - (15 - diagonal) * (16 - diagonal) / 2 + along - (diagonal - 7);
    picker.bytes[i] = k / 8 == eight ? k % 8 * 2 + i % 2 : 0x80;
    picker.picks_any |= k / 8 == eight;
  }
  return picker;
}

/// Of the zigzag, the first `Eights` vectors count.
template <int Pair, int Half, int Eights>
HWY_INLINE Shorts picked(const Shorts (&zigzag)[8]) {
  if constexpr (Eights == 0) {
    return hn::Zero(d16);
  } else {
    static constexpr Picker kPicker = picker_for(Pair, Half, Eights - 1);
    const Shorts earlier = picked<Pair, Half, Eights - 1>(zigzag);
    if constexpr (!kPicker.picks_any) return earlier;
    return hn::Or(earlier, hn::TableLookupBytesOr0(zigzag[Eights - 1],
                                                   hn::BitCast(d16, hn::Load(d8, kPicker.bytes))));
  }
}

/// One pass over four lines. `in` has the pairs of frequencies, or if `IsLow` the first two.
template <int Side, int Shift, bool IsLow>
HWY_INLINE void transform_lines(const Shorts (&in)[4], int32_t offset, Words (&out)[8]) {
  const Words bias = hn::Set(d32, (offset << Shift) + (1 << (Shift - 1)));
  const auto sum = [&](int first, const std::array<int16_t, 4>& weights) HWY_ATTR {
    const Words low = weighed(in[first], weights[0], weights[1]);
    return IsLow ? low : hn::Add(low, weighed(in[first + 2], weights[2], weights[3]));
  };
  // The weights are those of the frequencies 0, 2, 4, 6 and 1, 3, 5, 7.
  const auto mirror = [&](int i, Words evens, const std::array<int16_t, 4>& weights) HWY_ATTR {
    const Words even = hn::Add(evens, bias), odd = sum(1, weights);
    out[i] = hn::ShiftRight<Shift>(hn::Add(even, odd));
    out[Side - 1 - i] = hn::ShiftRight<Shift>(hn::Sub(even, odd));
  };
  if constexpr (Side == 8) {
    mirror(0, sum(0, {8192, 10703, 8192, 4433}), {11363, 9633, 6437, 2260});
    mirror(1, sum(0, {8192, 4433, -8192, -10704}), {9633, -2259, -11362, -6436});
    mirror(2, sum(0, {8192, -4433, -8192, 10704}), {6437, -11362, 2261, 9633});
    mirror(3, sum(0, {8192, -10703, 8192, -4433}), {2260, -6436, 9633, -11363});
  } else if constexpr (Side == 4) {
    mirror(0, sum(0, {16384, 15137, 0, -6270}), {20995, 7373, -4926, -4176});
    mirror(1, sum(0, {16384, -15137, 0, 6270}), {8697, -17799, 11893, -1730});
  } else {
    mirror(0, hn::Neg(weighed(in[0], -32768, 0)), {29692, -10426, 6967, -5906});
    out[2] = out[3] = hn::Zero(d32);
  }
}

/// From four rows of four pairs to four pairs of four rows.
HWY_INLINE void transpose_pairs(const Shorts* rows, Shorts (&pairs)[4]) {
  const auto row = [&](int y) HWY_ATTR { return hn::BitCast(d32, rows[y]); };
  const Words low = hn::InterleaveLower(d32, row(0), row(2));
  const Words high = hn::InterleaveUpper(d32, row(0), row(2));
  const Words odd_low = hn::InterleaveLower(d32, row(1), row(3));
  const Words odd_high = hn::InterleaveUpper(d32, row(1), row(3));
  pairs[0] = hn::BitCast(d16, hn::InterleaveLower(d32, low, odd_low));
  pairs[1] = hn::BitCast(d16, hn::InterleaveUpper(d32, low, odd_low));
  pairs[2] = hn::BitCast(d16, hn::InterleaveLower(d32, high, odd_high));
  pairs[3] = hn::BitCast(d16, hn::InterleaveUpper(d32, high, odd_high));
}

/// From four columns of four rows to a word of samples for each row.
HWY_INLINE Words rows_of_samples(const Words* columns) {
  alignas(16) static constexpr uint8_t kByRows[] = {0, 4, 8,  12, 1, 5, 9,  13,
                                                    2, 6, 10, 14, 3, 7, 11, 15};
  const Bytes samples =
      narrowed(narrowed(columns[0], columns[1]), narrowed(columns[2], columns[3]));
  return hn::BitCast(d32, hn::TableLookupBytes(samples, hn::LoadDup128(d8, kByRows)));
}

/// `rows` has two rows of eight samples for each block.
HWY_INLINE void store_two_rows(Words rows, uint8_t* out, ptrdiff_t stride) {
  static constexpr auto kByRows = [] {
    std::array<int32_t, 4 * kBlocksAtOnce> words{};
    for (int i = 0; i < 4 * kBlocksAtOnce; ++i)
      words[i / 2 % 2 * 2 * kBlocksAtOnce + i / 4 * 2 + i % 2] = i;
    return words;
  }();
  if constexpr (kBlocksAtOnce > 1)
    rows = hn::TableLookupLanes(rows, hn::SetTableIndices(d32, kByRows.data()));
  const hn::Half<decltype(d8)> half;
  hn::StoreU(hn::LowerHalf(half, hn::BitCast(d8, rows)), half, out);
  hn::StoreU(hn::UpperHalf(half, hn::BitCast(d8, rows)), half, out + stride);
}

template <int Side>
HWY_INLINE void store_samples(const Words (&columns)[8], uint8_t* out, ptrdiff_t stride) {
  const Words left = rows_of_samples(columns);
  if constexpr (Side == 8) {
    const Words right = rows_of_samples(columns + 4);
    store_two_rows(hn::InterleaveLower(d32, left, right), out, stride);
    store_two_rows(hn::InterleaveUpper(d32, left, right), out + 2 * stride, stride);
  } else {
    HWY_ALIGN int32_t words[4 * kBlocksAtOnce];
    hn::Store(left, d32, words);
    for (int block = 0; block < kBlocksAtOnce; ++block)
      for (int y = 0; y < Side; ++y)
        std::memcpy(out + y * stride + block * Side, &words[4 * block + y], Side);
  }
}

/// `IsLow` blocks have only the first four frequencies each way. The result is negative if a value
/// between the passes is beyond the bound.
template <int Side, bool IsLow>
HWY_INLINE Shorts transform_blocks(Shorts (&zigzag)[8], const Block& quantiser, uint8_t* out,
                                   ptrdiff_t stride) {
  constexpr int kScaleBits = Side == 8 ? 13 : Side == 4 ? 14 : 15;
  constexpr int kRows = std::max(Side, 4), kEights = IsLow ? 2 : 8;
#pragma GCC unroll 8
  for (int i = 0; i < kEights; ++i)
    zigzag[i] = hn::Mul(zigzag[i], hn::LoadDup128(d16, quantiser.at + 8 * i));
  Words left[8], right[8];
  transform_lines<Side, kScaleBits - 2, IsLow>(
      {picked<0, 0, kEights>(zigzag), picked<1, 0, kEights>(zigzag), picked<2, 0, kEights>(zigzag),
       picked<3, 0, kEights>(zigzag)},
      0, left);
  if constexpr (!IsLow)
    transform_lines<Side, kScaleBits - 2, IsLow>(
        {picked<0, 1, kEights>(zigzag), picked<1, 1, kEights>(zigzag),
         picked<2, 1, kEights>(zigzag), picked<3, 1, kEights>(zigzag)},
        0, right);
  Shorts rows[kRows], excess = hn::Zero(d16);
#pragma GCC unroll 8
  for (int y = 0; y < kRows; ++y) {
    rows[y] = narrowed(left[y], IsLow ? left[y] : right[y]);
    excess = hn::Or(excess, hn::Add(rows[y], hn::Set(d16, kBound)));
  }
#pragma GCC unroll 2
  for (int y = 0; y < kRows; y += 4) {
    Shorts pairs[4];
    transpose_pairs(rows + y, pairs);
    transform_lines<Side, kScaleBits + 5, IsLow>(pairs, 128, left);
    store_samples<Side>(left, out + y * stride, stride);
  }
  return excess;
}

template <int Side>
bool transform(const BlockRun& run, uint8_t* out, ptrdiff_t stride) {
  // Of the zigzag's second eight, those with a frequency above the fourth.
  alignas(16) static constexpr int16_t kHigh[] = {0, 0, -1, 0, 0, 0, -1, -1};
  const BlockRun blocks = run;
  Shorts excess = hn::Zero(d16);
  for (int first = 0; first < blocks.count; first += kBlocksAtOnce, out += kBlocksAtOnce * Side) {
    const Block* some[kBlocksAtOnce];
    for (int i = 0; i < kBlocksAtOnce; ++i)
      some[i] = &blocks[std::min(first + i, blocks.count - 1)];
    Shorts zigzag[8];
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i) zigzag[i] = load_from_each(d16, some, 8 * i);
    Shorts high = hn::And(zigzag[1], hn::LoadDup128(d16, kHigh));
#pragma GCC unroll 8
    for (int i = 2; i < 8; ++i) high = hn::Or(high, zigzag[i]);
    excess =
        hn::Or(excess, hn::AllTrue(d16, hn::Eq(high, hn::Zero(d16)))
                           ? transform_blocks<Side, true>(zigzag, *blocks.quantiser, out, stride)
                           : transform_blocks<Side, false>(zigzag, *blocks.quantiser, out, stride));
  }
  return hn::AllFalse(d16, hn::Lt(excess, hn::Zero(d16)));
}

bool take_levels(const BlockRun& blocks, uint8_t* out, ptrdiff_t /*stride*/) {
  bool is_bounded = true;
  for (int i = 0; i < blocks.count; ++i) {
    const int level = (blocks[i].at[0] * blocks.quantiser->at[0] + 4) >> 3;
    is_bounded &= level >= -512 && level < 512;
    out[i] = static_cast<uint8_t>(std::clamp(level + 128, 0, 255));
  }
  return is_bounded;
}

Transform transform_of(int side) {
  return side == 8   ? transform<8>
         : side == 4 ? transform<4>
         : side == 2 ? transform<2>
                     : take_levels;
}

#endif
}  // namespace pyflame_vision::io::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pyflame_vision::io::jpeg {

HWY_EXPORT(transform_of);

Transform transform_for(int side) { return HWY_DYNAMIC_DISPATCH(transform_of)(side); }

}  // namespace pyflame_vision::io::jpeg
#endif
