// Transposing matrices of numbers. Highway includes this once per target.
#if defined(PYFLAME_VISION_TRANSPOSE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PYFLAME_VISION_TRANSPOSE_INL_H
#undef PYFLAME_VISION_TRANSPOSE_INL_H
#else
#define PYFLAME_VISION_TRANSPOSE_INL_H
#endif

#include "backends/cpu/kernels/vector_ops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pyflame_vision::backends::cpu::HWY_NAMESPACE {

/// A 4 x 4 tile. Strides are in elements, from row to row.
template <class T>
HWY_INLINE void transpose_four(const T* from, ptrdiff_t from_stride, T* to, ptrdiff_t to_stride) {
#if HWY_TARGET != HWY_SCALAR
  if constexpr (sizeof(T) == 4) {
    const hn::Full128<T> d;
    const auto a = load(d, from), b = load(d, from + from_stride);
    const auto c = load(d, from + 2 * from_stride), e = load(d, from + 3 * from_stride);
    const auto low = hn::InterleaveLower(d, a, c), high = hn::InterleaveUpper(d, a, c);
    const auto odd_low = hn::InterleaveLower(d, b, e), odd_high = hn::InterleaveUpper(d, b, e);
    hn::StoreU(hn::InterleaveLower(d, low, odd_low), d, to);
    hn::StoreU(hn::InterleaveUpper(d, low, odd_low), d, to + to_stride);
    hn::StoreU(hn::InterleaveLower(d, high, odd_high), d, to + 2 * to_stride);
    hn::StoreU(hn::InterleaveUpper(d, high, odd_high), d, to + 3 * to_stride);
    return;
  }
#endif
  for (int row = 0; row < 4; ++row)
    for (int column = 0; column < 4; ++column)
      to[column * to_stride + row] = from[row * from_stride + column];
}

/// `from` has `rows` rows of `columns` elements.
template <class T>
HWY_INLINE void transpose(const T* from, ptrdiff_t from_stride, T* HWY_RESTRICT to,
                          ptrdiff_t to_stride, ptrdiff_t rows, ptrdiff_t columns) {
  const ptrdiff_t tiled = rows >= 4 ? columns / 4 * 4 : 0;
  for (ptrdiff_t column = 0; column < tiled; column += 4) {
    for (ptrdiff_t next = 0; next < rows; next += 4) {
      const ptrdiff_t row = HWY_MIN(next, rows - 4);  // The last tile overlaps its neighbour.
      transpose_four(from + row * from_stride + column, from_stride, to + column * to_stride + row,
                     to_stride);
    }
  }
  for (ptrdiff_t column = tiled; column < columns; ++column)
    for (ptrdiff_t row = 0; row < rows; ++row)
      to[column * to_stride + row] = from[row * from_stride + column];
}

}  // namespace pyflame_vision::backends::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
