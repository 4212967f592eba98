#include "backends/cpu/kernels/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/layout_kernels.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/transpose-inl.h"
#include "backends/cpu/kernels/vector_ops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pyflame_vision::backends::cpu::HWY_NAMESPACE {
#if HWY_TARGET == HWY_SCALAR

const LayoutKernels* layout_table() { return nullptr; }

#else

template <class T, int PerPixel>
void split_row(const std::byte* in, const Quad& planes, int width) {
  const hn::ScalableTag<T> d;
  const Quad out = planes;
  for (int x = 0; x < width; x += lanes(d)) {
    const T* from = reinterpret_cast<const T*>(in) + ptrdiff_t{x} * PerPixel;
    hn::Vec<decltype(d)> v[4];
    if constexpr (PerPixel == 2) hn::LoadInterleaved2(d, from, v[0], v[1]);
    if constexpr (PerPixel == 3) hn::LoadInterleaved3(d, from, v[0], v[1], v[2]);
    if constexpr (PerPixel == 4) hn::LoadInterleaved4(d, from, v[0], v[1], v[2], v[3]);
#pragma GCC unroll 4
    for (int c = 0; c < PerPixel; ++c)
      if (out[c] != nullptr) store_up_to(v[c], d, out[c] + x * sizeof(T), width - x);
  }
}

template <class T, int PerPixel>
void join_row(const ConstQuad& planes, std::byte* out, int width) {
  const hn::ScalableTag<T> d;
  const ConstQuad in = planes;
  HWY_ALIGN T spill[PerPixel * hn::MaxLanes(d)];
  for (int x = 0; x < width; x += lanes(d)) {
    const auto plane = [&](int c) HWY_ATTR { return load(d, in[c] + x * sizeof(T)); };
    T* place = reinterpret_cast<T*>(out) + ptrdiff_t{x} * PerPixel;
    T* to = x + lanes(d) <= width ? place : spill;
    if constexpr (PerPixel == 2) hn::StoreInterleaved2(plane(0), plane(1), d, to);
    if constexpr (PerPixel == 3) hn::StoreInterleaved3(plane(0), plane(1), plane(2), d, to);
    if constexpr (PerPixel == 4)
      hn::StoreInterleaved4(plane(0), plane(1), plane(2), plane(3), d, to);
    if (to == spill) std::memcpy(place, spill, sizeof(T) * PerPixel * (width - x));
  }
}

template <class D>
HWY_INLINE hn::Vec<D> reversed(D d, hn::Vec<D> v) {
  if constexpr (sizeof(hn::TFromD<D>) == 1) {
    const hn::Repartition<uint32_t, D> d32;
    alignas(16) static constexpr uint8_t kWithinWords[] = {3,  2,  1, 0, 7,  6,  5,  4,
                                                           11, 10, 9, 8, 15, 14, 13, 12};
    const auto words = hn::BitCast(d32, hn::TableLookupBytes(v, hn::LoadDup128(d, kWithinWords)));
    return hn::BitCast(d, hn::Reverse(d32, words));
  } else {
    return hn::Reverse(d, v);
  }
}

template <class T>
HWY_INLINE void reverse_plane(const std::byte* in, std::byte* out, int width) {
  const hn::ScalableTag<T> d;
  const auto copy_vector = [&](int x) HWY_ATTR {
    // Reading forwards suits the prefetcher.
    const auto v = load(d, in + x * sizeof(T));
    hn::StoreU(reversed(d, v), d, reinterpret_cast<T*>(out) + (width - x - lanes(d)));
  };
  if (width < lanes(d)) {
    for (int x = 0; x < width; ++x)
      std::memcpy(out + x * sizeof(T), in + (width - 1 - x) * sizeof(T), sizeof(T));
    return;
  }
  for (int x = 0; x + lanes(d) < width; x += lanes(d)) copy_vector(x);
  copy_vector(width - lanes(d));
}

template <class T>
void reverse_row(const Row& in, const Row& out, const ImageSpec& spec) {
  for (int c = 0; c < spec.channels; ++c)
    reverse_plane<T>(in.channel(c), out.channel(c), spec.size.width);
}

// Five pixels at a time. The vector's sixteenth byte belongs to a pixel that comes later.
HWY_INLINE void reverse_triples(const std::byte* in, std::byte* out, ptrdiff_t width) {
  const hn::Full128<uint8_t> d;
  alignas(16) static constexpr uint8_t kOrder[] = {13, 14, 15, 10, 11, 12, 7, 8,
                                                   9,  4,  5,  6,  1,  2,  3, 0};
  const auto order = hn::Load(d, kOrder);
  ptrdiff_t x = 0;
  for (; x + 5 < width; x += 5)
    hn::StoreU(hn::TableLookupBytes(load(d, in + 3 * (width - x) - 16), order), d,
               reinterpret_cast<uint8_t*>(out) + 3 * x);
  for (; x < width; ++x) std::memcpy(out + 3 * x, in + 3 * (width - 1 - x), 3);
}

HWY_INLINE void reverse_pixels(const std::byte* in, std::byte* out, int width, int pixel_bytes) {
  switch (pixel_bytes) {
    case 1: return reverse_plane<uint8_t>(in, out, width);
    case 2: return reverse_plane<uint16_t>(in, out, width);
    case 3: return reverse_triples(in, out, width);
    default: return reverse_plane<uint32_t>(in, out, width);
  }
}

// For a margin or a short row, a call of memcpy would cost more than the copy.
template <ptrdiff_t Piece = 32>
HWY_INLINE void copy_bytes(const std::byte* in, std::byte* out, ptrdiff_t count) {
  if constexpr (Piece > 1) {
    if (count < Piece) return copy_bytes<Piece / 2>(in, out, count);
  }
  const hn::CappedTag<uint8_t, Piece> d;
  const auto copy_piece = [&](ptrdiff_t i) HWY_ATTR {
    hn::StoreU(load(d, in + i), d, reinterpret_cast<uint8_t*>(out) + i);
  };
  for (ptrdiff_t i = 0; i + lanes(d) < count; i += lanes(d)) copy_piece(i);
  copy_piece(count - lanes(d));
}

void move_plane(PlaneMove planes, const graph::AxisMap& rows, graph::Interval wanted,
                std::span<const ColumnRun> runs) {
  const ptrdiff_t pixel = planes.pixel_bytes;
  const bool upwards = rows.is_mirror();  // Reading forwards suits the prefetcher.
  for (int i = 0; i < wanted.size(); ++i) {
    const int y = upwards ? wanted.end - 1 - i : wanted.begin + i;
    std::byte* out = planes.out + y * planes.out_stride;
    if (rows[y] == graph::AxisMap::kFill) {
      copy_bytes(planes.fill, out, planes.width * pixel);
      continue;
    }
    const std::byte* row = planes.in + rows[y] * planes.in_stride;
    for (const auto [kind, first, size] : runs) {
      const std::byte* in = kind == ColumnRun::Kind::fill ? planes.fill : row + first * pixel;
      if (kind == ColumnRun::Kind::mirror)
        reverse_pixels(in, out, size, planes.pixel_bytes);
      else
        copy_bytes(in, out, size * pixel);
      out += size * pixel;
    }
  }
}

// Interleaving each row with the one eight below, four times over, transposes the tile.
HWY_INLINE void transpose_sixteen(const std::byte* in, ptrdiff_t in_stride, std::byte* out,
                                  ptrdiff_t out_stride) {
  const hn::Full128<uint8_t> d;
  hn::Vec<decltype(d)> v[2][16];
#pragma GCC unroll 16
  for (ptrdiff_t i = 0; i < 16; ++i) v[0][i] = load(d, in + i * in_stride);
#pragma GCC unroll 4
  for (int round = 0; round < 4; ++round) {
    const auto* from = v[round % 2];
#pragma GCC unroll 8
    for (ptrdiff_t i = 0; i < 8; ++i) {
      v[1 - round % 2][2 * i] = hn::InterleaveLower(d, from[i], from[i + 8]);
      v[1 - round % 2][2 * i + 1] = hn::InterleaveUpper(d, from[i], from[i + 8]);
    }
  }
#pragma GCC unroll 16
  for (ptrdiff_t i = 0; i < 16; ++i)
    hn::StoreU(v[0][i], d, reinterpret_cast<uint8_t*>(out + i * out_stride));
}

template <class T>
void transpose_elements(const PlaneMove& planes, ptrdiff_t rows) {
  constexpr ptrdiff_t kBytes = sizeof(T);
  transpose(reinterpret_cast<const T*>(planes.in), planes.in_stride / kBytes,
            reinterpret_cast<T*>(planes.out), planes.out_stride / kBytes, rows, planes.width);
}

void transpose_plane(const PlaneMove& planes, int rows) {
  const auto [in, in_stride, out, out_stride, pixel_bytes, width, fill] = planes;
  if (pixel_bytes == 4) return transpose_elements<uint32_t>(planes, rows);
  if (width < 16 || rows < 16) return transpose_elements<uint8_t>(planes, rows);
  for (ptrdiff_t next_y = 0; next_y < rows; next_y += 16) {
    const ptrdiff_t y = std::min<ptrdiff_t>(next_y, rows - 16);  // The last tiles overlap.
    for (ptrdiff_t ahead = y + 32; ahead < std::min<ptrdiff_t>(y + 48, rows); ++ahead)
      __builtin_prefetch(in + ahead * in_stride + width - 1);
    for (ptrdiff_t next_x = 0; next_x < width; next_x += 16) {
      const ptrdiff_t x = std::min<ptrdiff_t>(next_x, width - 16);
      transpose_sixteen(in + y * in_stride + x, in_stride, out + x * out_stride + y, out_stride);
    }
  }
}

// Tables are indexed by element / 2: bytes, 16-bit and 32-bit elements.
template <class T>
constexpr std::array kSplitters{split_row<T, 2>, split_row<T, 3>, split_row<T, 4>};
template <class T>
constexpr std::array kJoiners{join_row<T, 2>, join_row<T, 3>, join_row<T, 4>};

void split(const std::byte* in, int element, int per_pixel, const Quad& out, int width) {
  static constexpr std::array kTable{kSplitters<uint8_t>, kSplitters<uint16_t>,
                                     kSplitters<uint32_t>};
  kTable[element / 2][per_pixel - 2](in, out, width);
}

void join(const ConstQuad& in, int element, int per_pixel, std::byte* out, int width) {
  static constexpr std::array kTable{kJoiners<uint8_t>, kJoiners<uint16_t>, kJoiners<uint32_t>};
  kTable[element / 2][per_pixel - 2](in, out, width);
}

void reverse(const Row& in, const Row& out, const ImageSpec& spec) {
  static constexpr std::array kTable{reverse_row<uint8_t>, reverse_row<uint16_t>,
                                     reverse_row<uint32_t>};
  kTable[in.pixel_stride / 2](in, out, spec);
}

const LayoutKernels* layout_table() {
  static constexpr LayoutKernels kKernels{split, join, reverse, move_plane, transpose_plane};
  return &kKernels;
}

#endif
}  // namespace pyflame_vision::backends::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pyflame_vision::backends::cpu {

HWY_EXPORT(layout_table);

const LayoutKernels* layout_kernels() { return HWY_DYNAMIC_DISPATCH(layout_table)(); }

}  // namespace pyflame_vision::backends::cpu
#endif
