#include <algorithm>
#include <cmath>

#include "nn/kernels/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nn/kernels/window_kernels.cpp"
#include <hwy/foreach_target.h>

#include "nn/kernels/activation-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pyflame_vision::nn::HWY_NAMESPACE {

/// Neighbouring outputs share their inputs. Seven divides the usual widths, and leaves registers
/// for a row of seven weights.
constexpr int kPixels = 7;

template <int Side, int Stride, bool AtEdge>
HWY_INLINE void depthwise_tile(const Depthwise& conv, int y, int x, Clamp bounded) {
  const int64_t channels = conv.channels;
  const int top = y * conv.stride.height - conv.before.height;
  const int left = x * Stride - conv.before.width;
  const int first_row = std::max(-top, 0),
            end_row = std::min(conv.kernel.height, conv.in_size.height - top);
  const int first_column = -left, end_column = conv.in_size.width - left;
  const int pixels = std::min(kPixels, conv.out_width - x);
  const int64_t row_size = conv.in_size.width * channels;
  const int64_t out = (int64_t{y} * conv.out_width + x) * channels;
  for (int64_t c = 0; c < channels; c += kLanes) {
    V sums[kPixels];
#pragma GCC unroll 7
    for (V& sum : sums) sum = load(conv.epilogue.bias + c);
    for (int row = first_row; row < end_row; ++row) {
      V weights[Side];
#pragma GCC unroll 7
      for (int i = 0; i < Side; ++i)
        weights[i] = load(conv.weights + (row * Side + i) * channels + c);
      int64_t at = (top + row) * row_size + left * channels + c;
#pragma GCC unroll 20
      for (int j = 0; j < (kPixels - 1) * Stride + Side; ++j, at += channels) {
        if (AtEdge && (j < first_column || j >= end_column)) continue;
        const V value = load(conv.in + at);
#pragma GCC unroll 7
        for (int pixel = 0; pixel < kPixels; ++pixel)
          if (const int i = j - pixel * Stride; i >= 0 && i < Side)
            sums[pixel] = hn::MulAdd(value, weights[i], sums[pixel]);
      }
    }
#pragma GCC unroll 7
    for (int pixel = 0; pixel < kPixels; ++pixel)
      if (!AtEdge || pixel < pixels)
        store(bounded(sums[pixel]), conv.out + out + pixel * channels + c, channels - c);
  }
}

template <int Side, int Stride>
void depthwise_row(const Depthwise& given, int y) {
  const Depthwise conv = given;  // The stores cannot alias a copy.
  const Clamp bounded(conv.epilogue.activation);
  for (int x = 0; x < conv.out_width; x += kPixels) {
    const int left = x * Stride - conv.before.width;
    if (left >= 0 && left + (kPixels - 1) * Stride + Side <= conv.in_size.width)
      depthwise_tile<Side, Stride, false>(conv, y, x, bounded);
    else
      depthwise_tile<Side, Stride, true>(conv, y, x, bounded);
  }
}

void depthwise_row_of_any_shape(const Depthwise& conv, int y) {
  const Clamp bounded(conv.epilogue.activation);
  const int64_t channels = conv.channels;
  for (int x = 0; x < conv.out_width; ++x) {
    for (int64_t c = 0; c < channels; c += kLanes) {
      V sum = load(conv.epilogue.bias + c);
      for (int64_t j = 0; j < conv.kernel.height; ++j) {
        const int64_t row = y * conv.stride.height - conv.before.height + j * conv.dilation.height;
        for (int64_t i = 0; i < conv.kernel.width && row >= 0 && row < conv.in_size.height; ++i) {
          const int64_t column =
              x * conv.stride.width - conv.before.width + i * conv.dilation.width;
          if (column < 0 || column >= conv.in_size.width) continue;
          sum = hn::MulAdd(load(conv.in + (row * conv.in_size.width + column) * channels + c),
                           load(conv.weights + (j * conv.kernel.width + i) * channels + c), sum);
        }
      }
      store(bounded(sum), conv.out + (int64_t{y} * conv.out_width + x) * channels + c,
            channels - c);
    }
  }
}

void depthwise(const Depthwise& conv, Range rows) {
  const auto is = [&](int side, int stride) {
    return conv.kernel.width == side && conv.stride.width == stride && conv.dilation == Size{1, 1};
  };
  const auto make_row = is(3, 1)   ? depthwise_row<3, 1>
                        : is(3, 2) ? depthwise_row<3, 2>
                        : is(5, 1) ? depthwise_row<5, 1>
                        : is(5, 2) ? depthwise_row<5, 2>
                        : is(7, 1) ? depthwise_row<7, 1>
                                   : depthwise_row_of_any_shape;
  const int64_t size = conv.out_width * conv.channels;
  for (int64_t y = rows.begin; y < rows.end; ++y) {
    make_row(conv, static_cast<int>(y));
    if (!Clamp(conv.epilogue.activation).is_all)
      activate(conv.epilogue.activation, conv.out + y * size, conv.out + y * size, size);
  }
}

/// Where a tile's pixel is in the images, or -1 outside.
class TilePlace {
 public:
  TilePlace(const WinogradTiles& tiles, int64_t tile)
      : tiles_(tiles),
        image_(tile / tiles.tiles_per_image.width / tiles.tiles_per_image.height),
        top_(4 * (tile / tiles.tiles_per_image.width % tiles.tiles_per_image.height)),
        left_(4 * (tile % tiles.tiles_per_image.width)) {}

  int64_t operator()(int down, int across) const {
    const auto [height, width] = tiles_.size;
    const int64_t y = top_ + down, x = left_ + across;
    const bool inside = y >= 0 && y < height && x >= 0 && x < width;
    return inside ? ((image_ * height + y) * width + x) * tiles_.channels : -1;
  }

 private:
  const WinogradTiles& tiles_;
  int64_t image_;
  int64_t top_;
  int64_t left_;
};

template <class Get, class Put>
HWY_INLINE void transform_six(Get get, Put put) {
  const V d0 = get(0), d1 = get(1), d2 = get(2), d3 = get(3), d4 = get(4), d5 = get(5);
  const auto end = [](V first, V middle, V last) HWY_ATTR {
    const V rest = hn::NegMulAdd(all(kNear * kNear + kFar * kFar), middle, last);
    return hn::MulAdd(all(kNear * kNear * kFar * kFar), first, rest);
  };
  const auto pair = [&](int index, float point, float other) HWY_ATTR {
    const V even = hn::NegMulAdd(all(other * other), d2, d4);
    const V odd = hn::NegMulAdd(all(other * other), d1, d3);
    put(index, hn::MulAdd(all(point), odd, even));
    put(index + 1, hn::NegMulAdd(all(point), odd, even));
  };
  put(0, end(d0, d2, d4));
  pair(1, kNear, kFar);
  pair(3, kFar, kNear);
  put(5, end(d1, d3, d5));
}

template <class Get, class Put>
HWY_INLINE void restore_four(Get get, Put put) {
  const V m1 = get(1), m2 = get(2), m3 = get(3), m4 = get(4);
  put(0, get(0) + (m1 + m2) + (m3 + m4));
  put(1, hn::MulAdd(all(kNear), m1 - m2, all(kFar) * (m3 - m4)));
  put(2, hn::MulAdd(all(kNear * kNear), m1 + m2, all(kFar * kFar) * (m3 + m4)));
  put(3, hn::MulAdd(all(kNear * kNear * kNear), m1 - m2,
                    hn::MulAdd(all(kFar * kFar * kFar), m3 - m4, get(5))));
}

HWY_FLATTEN void winograd_in(const WinogradTiles& tiles, Range range, Size before,
                             const float* zeros) {
  const int64_t channels = tiles.channels, plane = tiles.plane_stride;
  for (int64_t tile = range.begin; tile < range.end; ++tile) {
    const TilePlace place(tiles, tiles.first + tile);
    const float* pixels[6][6];
    for (int j = 0; j < 6; ++j) {
      for (int i = 0; i < 6; ++i) {
        const int64_t at = place(j - before.height, i - before.width);
        pixels[j][i] = at < 0 ? zeros : tiles.image + at;
      }
    }
    for (int64_t c = 0; c < channels; c += kLanes) {
      V half[6][6];
      for (int j = 0; j < 6; ++j)
        transform_six([&](int i) HWY_ATTR { return load(pixels[j][i] + c); },
                      [&](int i, V value) HWY_ATTR { half[j][i] = value; });
      float* out = tiles.transforms + tile * channels + c;
      for (int i = 0; i < 6; ++i, out += plane)
        transform_six([&](int j) HWY_ATTR { return half[j][i]; },
                      [&](int j, V value) HWY_ATTR { store(value, out + 6 * j * plane); });
    }
  }
}

HWY_FLATTEN void winograd_out(const WinogradTiles& tiles, Range range, const Epilogue& epilogue) {
  const int64_t channels = tiles.channels, plane = tiles.plane_stride;
  float* const image = tiles.image;
  const float* const residual = epilogue.residual;
  const Clamp bounded(epilogue.activation);
  for (int64_t tile = range.begin; tile < range.end; ++tile) {
    const TilePlace place(tiles, tiles.first + tile);
    int64_t pixels[16];
    for (int pixel = 0; pixel < 16; ++pixel) pixels[pixel] = place(pixel / 4, pixel % 4);
    for (int64_t c = 0; c < channels; c += kLanes) {
      V half[4][6];
      const float* in = tiles.transforms + tile * channels + c;
      for (int i = 0; i < 6; ++i, in += plane)
        restore_four([&](int j) HWY_ATTR { return load(in + 6 * j * plane); },
                     [&](int j, V value) HWY_ATTR { half[j][i] = value; });
      const V bias = load(epilogue.bias + c);
      for (int j = 0; j < 4; ++j) {
        restore_four([&](int i) HWY_ATTR { return half[j][i]; },
                     [&](int i, V value) HWY_ATTR {
                       const int64_t at = pixels[4 * j + i];
                       if (at < 0) return;
                       if (residual != nullptr) value = value + load(residual + at + c);
                       store(bounded(value + bias), image + at + c);
                     });
      }
    }
    for (const int64_t at : pixels)
      if (at >= 0 && !bounded.is_all)
        activate(epilogue.activation, image + at, image + at, channels);
  }
}

template <bool Largest>
HWY_INLINE void pool_row(const Pooling& pooling) {
  constexpr int kVectors = 4;
  const int64_t channels = pooling.channels;
  const op::Window row = pooling.row;
  float* out = pooling.out;
  for (const op::Window column : pooling.columns) {
    const V share = all(1 / (static_cast<float>(row.divisor) * static_cast<float>(column.divisor)));
    for (int64_t c = 0; c < channels; c += kVectors * kLanes) {
      V pooled[kVectors];
      for (V& each : pooled) each = all(Largest ? -kInfinity : 0);
      for (int y = row.begin; y < row.end; y += row.step) {
        for (int x = column.begin; x < column.end; x += column.step) {
          const float* pixel = pooling.in + (y * pooling.in_width + x) * channels + c;
#pragma GCC unroll 4
          for (int v = 0; v < kVectors; ++v) {
            const V value = load(pixel + v * kLanes);
            pooled[v] = Largest ? hn::IfThenElse(hn::IsNaN(value), value, hn::Max(value, pooled[v]))
                                : pooled[v] + value;
          }
        }
      }
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v)
        if (const int64_t at = c + v * kLanes; at < channels)
          store(Largest ? pooled[v] : pooled[v] * share, out + at, channels - at);
    }
    out += channels;
  }
}

void pool(const Pooling& pooling) {
  pooling.largest ? pool_row<true>(pooling) : pool_row<false>(pooling);
}

const WindowKernels* window_table() {
  static constexpr WindowKernels kKernels{depthwise, winograd_in, winograd_out, pool};
  return &kKernels;
}

}  // namespace pyflame_vision::nn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pyflame_vision::nn {

HWY_EXPORT(window_table);

const WindowKernels& window_kernels() { return *HWY_DYNAMIC_DISPATCH(window_table)(); }

}  // namespace pyflame_vision::nn
#endif
