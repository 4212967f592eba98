#include <algorithm>
#include <array>
#include <limits>

#include "backends/cpu/ops/op_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/ops/pool_kernels.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/transpose-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pyflame_vision::backends::cpu::HWY_NAMESPACE {

template <class T, int Block>
void pack_patch(const PatchSource<T>& source, T* HWY_RESTRICT patch) {
  const std::span<const int> columns = source.columns;
  const auto count = static_cast<int>(columns.size());
  if (source.channels < Block) std::fill_n(patch, source.rows.size() * count * Block, T{0});
  // A few channels at a time: the planes of a power-of-two image all share their cache sets.
  const int step = std::min(Block, source.channel_stride == 1 ? source.channels : 4);
  for (const int y : source.rows) {
    for (int first = 0; first < source.channels; first += step) {
      const int channels = std::min(step, source.channels - first);
      const T* row = source.image + y * source.row_stride + first * source.channel_stride;
      for (int i = 0; i < count;) {
        const T* from = row + columns[i] * source.column_stride;
        T* to = patch + ptrdiff_t{i} * Block + first;
        if (channels == Block && source.channel_stride == 1) {
          std::memcpy(to, from, Block * sizeof(T));
          ++i;
        } else if (channels == 4 && source.column_stride == 1 && i + 4 <= count &&
                   columns[i + 3] == columns[i] + 3) {
          transpose_four(from, source.channel_stride, to, Block);
          i += 4;
        } else {
          for (int c = 0; c < channels; ++c) to[c] = from[c * source.channel_stride];
          ++i;
        }
      }
    }
    patch += ptrdiff_t{count} * Block;
  }
}

template <class T, int Block, bool Largest>
void pool_bins(const T* patch, int columns, const BinTaps<T>& down, const BinTaps<T>& across,
               T* HWY_RESTRICT out) {
  using D = hn::CappedTag<T, Block>;
  constexpr int kLanes = hn::MaxLanes(D());
  constexpr int kVectors = Block / kLanes;
  int top = 0;
  for (const int bottom : down.ends) {
    int left = 0;
    for (const int right : across.ends) {
      const bool from_lowest = Largest && top < bottom && left < right;
      hn::Vec<D> pooled[kVectors];
      for (auto& v : pooled) v = hn::Set(D(), from_lowest ? -std::numeric_limits<float>::max() : 0);
      for (int j = top; j < bottom; ++j) {
        const T* row = patch + ptrdiff_t{down.taps[j].index} * columns * Block;
        for (int i = left; i < right; ++i) {
          const T* pixel = row + ptrdiff_t{across.taps[i].index} * Block;
          const auto weight = hn::Set(D(), down.taps[j].weight * across.taps[i].weight);
#pragma GCC unroll 8
          for (int v = 0; v < kVectors; ++v) {
            const auto value = load(D(), pixel + v * kLanes);
            pooled[v] = Largest ? hn::IfThenElse(value > pooled[v], value, pooled[v])
                                : hn::MulAdd(value, weight, pooled[v]);
          }
        }
      }
#pragma GCC unroll 8
      for (int v = 0; v < kVectors; ++v) hn::StoreU(pooled[v], D(), out + v * kLanes);
      out += Block;
      left = right;
    }
    top = bottom;
  }
}

template <class T, int Block>
void unpack_bins(const T* pooled, int bins, int channels, T* out) {
  transpose(pooled, Block, out, bins, bins, channels);
}

template <class T, int Block>
constexpr PoolKernels<T> kPoolKernels{Block, pack_patch<T, Block>, pool_bins<T, Block, false>,
                                      pool_bins<T, Block, true>, unpack_bins<T, Block>};

template <class T>
using NarrowAndWide = std::array<PoolKernels<T>, 2>;

const std::pair<NarrowAndWide<float>, NarrowAndWide<double>>* pool_tables() {
  static constexpr std::pair<NarrowAndWide<float>, NarrowAndWide<double>> kKernels{
      {kPoolKernels<float, 4>, kPoolKernels<float, 32>},
      {kPoolKernels<double, 4>, kPoolKernels<double, 16>}};
  return &kKernels;
}

}  // namespace pyflame_vision::backends::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pyflame_vision::backends::cpu {

HWY_EXPORT(pool_tables);

template <class T>
const PoolKernels<T>& pool_kernels(int64_t channels) {
  const auto& both = std::get<std::array<PoolKernels<T>, 2>>(*HWY_DYNAMIC_DISPATCH(pool_tables)());
  return both[channels > 2 * both[0].block ? 1 : 0];
}

template const PoolKernels<float>& pool_kernels(int64_t);
template const PoolKernels<double>& pool_kernels(int64_t);

}  // namespace pyflame_vision::backends::cpu
#endif
