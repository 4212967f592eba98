#pragma once

// The kernels of the detection ops, compiled for every Highway target. T is float or double.
// They do not allocate, lock or throw.

#include <cstdint>
#include <span>

#include "backends/shared/grid_run.h"

namespace pyflame_vision::backends::cpu {

/// The most lanes of any target. Box kernels work on whole vectors, so each array that they are
/// given has this many spare entries at its end.
inline constexpr int kMostLanes = 16;

/// Soft NMS's rule. If it is not linear, it is Gaussian.
struct Decay {
  bool linear;
  double sigma;
  double iou_threshold;
  double score_threshold;
};

template <class T>
struct Box {
  T x1;
  T y1;
  T x2;
  T y2;

  T area() const { return (x2 - x1) * (y2 - y1); }
};

/// Boxes, one array for each coordinate.
template <class T>
struct BoxColumns {
  const T* x1;
  const T* y1;
  const T* x2;
  const T* y2;
};

enum class Overlap : uint8_t { plain, generalized, distance, complete };

template <class T>
struct OverlapRow {
  Overlap kind;
  T eps;
  Box<T> box;
  /// atan(width / height), of the box and of the others. Only `complete` reads them.
  T aspect;
  const T* aspects;
};

template <class T>
struct BoxKernels {
  /// `out` needs no spare entries.
  void (*overlaps)(const OverlapRow<T>& row, const BoxColumns<T>& others, int64_t count, T* out);
  /// Makes `marks` nonzero where the IoU is over the threshold, from `begin` to `end` or further.
  void (*suppress)(const Box<T>& box, const BoxColumns<T>& others, int begin, int end, T threshold,
                   T* marks);
  /// Lowers the scores, and sets those that fall under the rule's threshold to -infinity, which the
  /// spare entries hold too. Returns the first place of the highest.
  int (*decay)(const Box<T>& box, const BoxColumns<T>& others, int count, const Decay& rule,
               T* scores);
};

/// Some rows and columns of some channels of an image. Strides are in elements.
template <class T>
struct PatchSource {
  const T* image;
  int64_t channel_stride;
  int64_t row_stride;
  int64_t column_stride;
  int channels;
  std::span<const int> rows;
  std::span<const int> columns;
};

/// The bins of one axis of a region. Bin b reads the taps from `ends[b - 1]`, or 0, to `ends[b]`.
template <class T>
struct BinTaps {
  struct Tap {
    /// A row or a column of the patch.
    int index;
    T weight;
  };
  std::span<const int> ends;
  const Tap* taps;
};

/// A patch is [row][column][block]: its channels lie side by side, to be pooled as vectors.
template <class T>
struct PoolKernels {
  int block;
  void (*pack)(const PatchSource<T>& source, T* patch);
  /// Each writes [bin][block]: a weighted sum, or a maximum that is 0 for an empty bin.
  using Pool = void (*)(const T* patch, int columns, const BinTaps<T>& down,
                        const BinTaps<T>& across, T* out);
  Pool sum;
  Pool largest;
  /// From [bin][block] to [channel][bin].
  void (*unpack)(const T* pooled, int bins, int channels, T* out);
};

template <class T>
const BoxKernels<T>& box_kernels();

/// Those whose block suits this many channels.
template <class T>
const PoolKernels<T>& pool_kernels(int64_t channels);

/// Returns false, with the output unfinished, if a grid value is NaN or beyond `largest`.
bool sample_grid(const GridRun<float>& run, float largest);

}  // namespace pyflame_vision::backends::cpu
