#pragma once

// The resize of bytes works on a band of rows at once. `turn` lays the band on its side, as
// columns; `sum` weighs those, and turns the results back as pairs of rows; `down` weighs the
// pairs. A column is a vector: for each row, two neighbouring values of one channel, as 16-bit
// numbers. The columns of three channels take turns in memory. A pair of rows has a word for each
// value: the upper row's and the lower's, as 16-bit numbers.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "backends/cpu/row.h"
#include "pyflame_vision/graph/point_ops.h"

namespace pyflame_vision::backends::cpu {

/// The cache lines of the next band, which the kernels fetch little by little as they work.
struct Upcoming {
  uintptr_t base;  // A number, as the lines may lie outside the image.
  const ptrdiff_t* offsets;

  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  void fetch_line() { __builtin_prefetch(reinterpret_cast<const void*>(base + *offsets++)); }
};

/// Loads 16 bytes of each row at a time, and fetches one upcoming line for each load.
struct BandTurn {
  static constexpr int kMostRows = 16;

  std::array<const std::byte*, kMostRows> rows;
  /// In bytes from the start of each row.
  ptrdiff_t begin;
  ptrdiff_t end;
  ptrdiff_t step;
  /// Picks words from a load: four values of one channel, in the order 0, 2, 1, 3.
  const uint8_t* selector;
  /// From a plane it picks four words that follow each other; else one of each of three channels.
  bool is_planar;
  int32_t* out;
};

struct BandSums {
  /// It makes and writes whole groups of outputs.
  static constexpr int kGroup = 4;

  const int32_t* columns;
  /// 1 or 3.
  int channels;
  /// For each output: where its first column starts, then `digits` words for each column.
  const int32_t* taps;
  int digits;
  int pairs;
  int shift;
  /// The first of the band's planar, aligned pairs of rows.
  Row out;
  int width;
  /// Upcoming lines to fetch for each group.
  int lines_per_group;
};

struct DownSums {
  /// Pairs of rows, and `digits` words of weights for each.
  const std::byte* const* rows;
  const int32_t* weights;
  int digits;
  ptrdiff_t channel_stride;
  int shift;
  /// If there are any, the sums go through them unclamped, and the output is float32.
  std::span<const graph::AffineForm> forms;
};

struct BandKernels {
  int rows;
  void (*turn)(const BandTurn& turn, Upcoming& upcoming);
  void (*sum)(const BandSums& sums, Upcoming& upcoming);
  void (*down)(const DownSums& sums, int pairs, const Row& out, const ImageSpec& spec);
};

const BandKernels* band_kernels();

}  // namespace pyflame_vision::backends::cpu
