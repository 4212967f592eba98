#pragma once

// The layers' kernels, compiled for every Highway target. They owe a tolerance, not equal bits, so
// they fuse multiply-adds freely. Images are channels-last, and strides are in floats.
// Unless it says otherwise, a kernel may read up to kSlack floats past an input. None allocates.

#include <array>
#include <cstdint>
#include <span>

#include "nn/node.h"

namespace pyflame_vision::nn {

inline constexpr int64_t kSlack = 64;
/// The rows that a product computes at once.
inline constexpr int kTileRows = 6;

struct Range {
  int64_t begin;
  int64_t end;
};

/// out = activation(sum + bias + residual). The residual is laid out as the output is.
struct Epilogue {
  const float* bias = nullptr;
  const float* residual = nullptr;
  Activation activation = {};
};

/// A matrix product whose left rows are read in place, as `taps` runs of `depth` floats each.
/// That makes it a convolution too.
struct Product {
  const float* a;
  /// Row m starts at `row_starts[m]` or, if that is null, at m * `a_stride`.
  const int64_t* row_starts = nullptr;
  int64_t a_stride = 0;
  /// Where each run starts within a row.
  std::span<const int64_t> taps;
  int64_t depth;
  /// If not null, added to the rows for each panel: where its groups' channels start.
  const int64_t* panel_starts = nullptr;
  /// [panel][tap][depth][panel_width]
  const float* b;
  int64_t columns;
  float* out;
  int64_t out_stride;
  Epilogue epilogue = {};
};

struct ProductKernels {
  int panel_width;
  /// `block` rows at a time go through all the panels.
  void (*multiply)(const Product& product, Range rows, Range panels, int64_t block);
  /// Runs 24 * `rounds` * lanes FLOPs, and returns a sum of them.
  float (*spin)(int64_t rounds, float seed);
};

/// One image of a depthwise convolution.
struct Depthwise {
  const float* in;
  Size in_size;
  int64_t channels;
  Size kernel;
  Size stride;
  Size dilation;
  Size before;
  /// [tap][channels]
  const float* weights;
  float* out;
  int out_width;
  Epilogue epilogue = {};
};

/// Winograd's transforms (Lavin and Gray, 2016) evaluate at 0, infinity, and plus and minus these.
/// They round several times less than the usual 1 and 2.
inline constexpr float kNear = 0.625F;
inline constexpr float kFar = 1.5F;

/// Tiles of Winograd's F(4x4, 3x3), numbered through the images. Their transforms are
/// [36][tiles][channels], and the channels fill whole vectors.
struct WinogradTiles {
  Size tiles_per_image;
  int64_t first;
  float* transforms;
  int64_t plane_stride;
  float* image;
  Size size;
  int64_t channels;
};

struct Pooling {
  const float* in;
  int64_t in_width;
  int64_t channels;
  bool largest;
  op::Window row;
  std::span<const op::Window> columns;
  /// The output's row.
  float* out;
};

struct WindowKernels {
  void (*depthwise)(const Depthwise& conv, Range rows);
  /// `zeros` holds a pixel of them.
  void (*winograd_in)(const WinogradTiles& tiles, Range range, Size before, const float* zeros);
  void (*winograd_out)(const WinogradTiles& tiles, Range range, const Epilogue& epilogue);
  void (*pool)(const Pooling& pooling);
};

/// A rectangle of an elementwise operation. Each array is of the output, then the two inputs.
struct Walk {
  std::array<float*, 3> start;
  std::array<int64_t, 3> row_stride;
  std::array<int64_t, 3> stride;
  int64_t rows;
  int64_t columns;
};

struct RowKernels {
  /// Reads nothing past its inputs.
  void (*combine)(op::Binary kind, const Walk& walk);
  void (*activate)(Activation activation, const float* in, float* out, int64_t count);
  void (*layer_norm)(const float* in, const float* weight, const float* bias, float eps, float* out,
                     int64_t count);
  void (*softmax)(const float* in, float* out, int64_t count);
};

const ProductKernels& product_kernels();
const WindowKernels& window_kernels();
const RowKernels& row_kernels();

}  // namespace pyflame_vision::nn
