#include <algorithm>
#include <cmath>

#include "nn/kernels/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nn/kernels/product_kernels.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>

#include "nn/kernels/activation-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pyflame_vision::nn::HWY_NAMESPACE {

constexpr int kPanelWidth = 2 * kLanes;

/// Memory to fetch ahead: `step` bytes of it for every four columns of the left rows.
struct Prefetch {
  const char* next;
  int64_t step;
};

// With 6 x 2 sums, two columns and one broadcast, it fills AVX2's sixteen registers but for one.
template <int Rows, int Vectors>
HWY_NOINLINE void multiply_tile(const Product& p, int64_t row, int64_t panel, Prefetch& ahead) {
  const int64_t column = panel * kPanelWidth;
  const float* const a = p.a + (p.panel_starts != nullptr ? p.panel_starts[panel] : 0);
  const float* b = p.b + column * p.depth * std::ssize(p.taps);
  float* const out = p.out + row * p.out_stride + column;
  const float* const residual =
      p.epilogue.residual == nullptr ? nullptr : p.epilogue.residual + row * p.out_stride + column;

  V sums[Rows][Vectors];
  const float* starts[Rows];
#pragma GCC unroll 6
  for (int r = 0; r < Rows; ++r) {
    starts[r] = a + (p.row_starts != nullptr ? p.row_starts[row + r] : (row + r) * p.a_stride);
    hwy::Prefetch(out + r * p.out_stride);
    if (residual != nullptr) hwy::Prefetch(residual + r * p.out_stride);
#pragma GCC unroll 2
    for (int v = 0; v < Vectors; ++v)
      sums[r][v] =
          p.epilogue.bias != nullptr ? load(p.epilogue.bias + column + v * kLanes) : all(0);
  }

  const auto step = [&](int64_t k) HWY_ATTR {
    V right[Vectors];
#pragma GCC unroll 2
    for (int v = 0; v < Vectors; ++v) right[v] = load(b + v * kLanes);
    b += kPanelWidth;
#pragma GCC unroll 6
    for (int r = 0; r < Rows; ++r) {
      const V left = all(starts[r][k]);
#pragma GCC unroll 2
      for (int v = 0; v < Vectors; ++v) sums[r][v] = hn::MulAdd(left, right[v], sums[r][v]);
    }
  };
  const char* next = ahead.next;
  const int64_t prefetch_step = ahead.step;
  for (int64_t k : p.taps) {
    const int64_t end = k + p.depth;
    for (; k + 4 <= end; k += 4, next += prefetch_step) {
      __builtin_prefetch(next, 0, 2);
      step(k), step(k + 1), step(k + 2), step(k + 3);
    }
    for (; k < end; ++k) step(k);
  }
  ahead.next = next;

  const Clamp bounded(p.epilogue.activation);
  const int64_t count = p.columns - column;
  const bool is_whole = count >= Vectors * kLanes;
  float spill[Rows][kPanelWidth];
#pragma GCC unroll 6
  for (int r = 0; r < Rows; ++r) {
    float* to = is_whole ? out + r * p.out_stride : spill[r];
#pragma GCC unroll 2
    for (int v = 0; v < Vectors; ++v) {
      if (residual != nullptr)
        sums[r][v] = sums[r][v] + load(residual + r * p.out_stride + v * kLanes);
      store(bounded(sums[r][v]), to + v * kLanes);
    }
  }
  for (int r = 0; r < Rows && !is_whole; ++r) std::copy_n(spill[r], count, out + r * p.out_stride);
}

template <int Vectors>
constexpr std::array kTiles{multiply_tile<1, Vectors>, multiply_tile<2, Vectors>,
                            multiply_tile<3, Vectors>, multiply_tile<4, Vectors>,
                            multiply_tile<5, Vectors>, multiply_tile<6, Vectors>};

void multiply_block(const Product& p, Range rows, Range panels) {
  constexpr int64_t kCacheLine = 64;
  const int64_t panel_size = p.depth * std::ssize(p.taps) * kPanelWidth;
  const int64_t tiles = (rows.end - rows.begin + kTileRows - 1) / kTileRows;
  const int64_t rows_per_tile = (rows.end - rows.begin) / tiles,
                longer = (rows.end - rows.begin) % tiles;
  // While a panel is in use, its tiles share the fetching of the next one from main memory.
  const int64_t step = std::min<int64_t>(kCacheLine, 4 * sizeof(float) * kPanelWidth / tiles + 1);
  for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
    Prefetch ahead{reinterpret_cast<const char*>(p.b + (panel + 1) * panel_size), step};
    const auto& by_rows = p.columns - panel * kPanelWidth > kLanes ? kTiles<2> : kTiles<1>;
    for (int64_t tile = 0, row = rows.begin; tile < tiles; ++tile) {
      const int64_t count = rows_per_tile + (tile < longer ? 1 : 0);
      by_rows[count - 1](p, row, panel, ahead);
      row += count;
    }
  }
}

void multiply(const Product& p, Range rows, Range panels, int64_t block) {
  const int64_t first = panels.begin * kPanelWidth;
  const int64_t count = std::min(panels.end * kPanelWidth, p.columns) - first;
  for (int64_t begin = rows.begin; begin < rows.end; begin += block) {
    const int64_t end = std::min(begin + block, rows.end);
    multiply_block(p, {begin, end}, panels);
    if (Clamp(p.epilogue.activation).is_all) continue;
    const int64_t rows_per_run = count == p.out_stride ? end - begin : 1;
    for (int64_t row = begin; row < end; row += rows_per_run) {
      float* out = p.out + row * p.out_stride + first;
      activate(p.epilogue.activation, out, out, count * rows_per_run);
    }
  }
}

float spin(int64_t rounds, float seed) {
  V sums[12];
  for (V& sum : sums) sum = all(seed++);
  const V factor = all(1 / seed);
  for (int64_t round = 0; round < rounds; ++round) {
#pragma GCC unroll 12
    for (V& sum : sums) sum = hn::MulAdd(sum, factor, factor);
  }
  V total = all(0);
#pragma GCC unroll 12
  for (const V& sum : sums) total = total + sum;
  return hn::GetLane(total);
}

const ProductKernels* product_table() {
  static constexpr ProductKernels kKernels{kPanelWidth, multiply, spin};
  return &kKernels;
}

}  // namespace pyflame_vision::nn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pyflame_vision::nn {

HWY_EXPORT(product_table);

const ProductKernels& product_kernels() { return *HWY_DYNAMIC_DISPATCH(product_table)(); }

}  // namespace pyflame_vision::nn
#endif
