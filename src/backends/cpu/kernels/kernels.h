#pragma once

// The row kernels, compiled once per Highway target and chosen at run time.
// A kernel may read up to graph::kRowSlack bytes past its input. It writes only its output, and
// does not allocate, lock or throw.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "backends/cpu/row.h"
#include "pyflame_vision/graph/graph.h"

namespace pyflame_vision::backends::cpu {

/// Some neighbouring outputs of a row. `first` is the leftmost input that they show.
struct ColumnRun {
  enum class Kind : uint8_t { copy, mirror, fill };

  Kind kind;
  int first;
  int size;
};

/// Two planes of pixels, each with the bytes from one row to the next.
struct PlaneMove {
  const std::byte* in;
  ptrdiff_t in_stride;
  std::byte* out;
  ptrdiff_t out_stride;
  /// At most four, where a run is mirrored.
  int pixel_bytes;
  int width;
  /// A whole row of it.
  const std::byte* fill;
};

/// Elements are 1, 2 or 4 bytes; a pixel holds 2, 3 or 4 of them.
struct LayoutKernels {
  void (*split)(const std::byte* in, int element, int per_pixel, const Quad& out, int width);
  void (*join)(const ConstQuad& in, int element, int per_pixel, std::byte* out, int width);
  /// Mirrors each channel of a planar row.
  void (*reverse)(const Row& in, const Row& out, const ImageSpec& spec);
  /// Reads nothing past its input.
  void (*move)(PlaneMove planes, const graph::AxisMap& rows, graph::Interval wanted,
               std::span<const ColumnRun> runs);
  /// `width` columns of `rows` rows, with pixels of 1 or 4 bytes. Reads nothing past its input.
  void (*transpose)(const PlaneMove& planes, int rows);
};

/// The planar rows under a vertical filter.
struct Window {
  const std::byte* const* rows;
  int count;
  ptrdiff_t channel_stride;
};

struct FilterKernels {
  /// `weights` holds `digits` words per pair of rows. An odd window has a spare row at its end.
  void (*down_fixed)(const Window& window, const int32_t* weights, int digits, int shift,
                     const Row& out, const ImageSpec& spec);
  /// Pixels of four interleaved floats, in and out.
  void (*across_float)(const float* in, const graph::Filter& filter, float* out);
  void (*down_float)(const std::byte* const* rows, ptrdiff_t offset, const float* weights,
                     int count, graph::SumOrder order, float* out, int width);
  void (*convolve_across)(const Row& in, std::span<const float> weights, const Row& out,
                          const ImageSpec& spec);
  /// Three rows of a fused convolution. The window has two more rows than there are weights.
  /// `out` is aligned, and this may write kRowSlack bytes past the end of each channel.
  void (*convolve_down)(const Window& window, const float* weights, const std::array<Row, 3>& out,
                        const ImageSpec& spec);
};

struct PointKernels {
  using Convert = void (*)(const std::byte* in, std::byte* out, int width);

  void (*affine)(const uint8_t* in, const graph::AffineForm& form, float* out, int width);
  void (*look_up_floats)(const uint8_t* in, const float* table, float* out, int width);
  void (*look_up_bytes)(const uint8_t* in, const uint8_t* table, uint8_t* out, int width);
  void (*mask_bytes)(const uint8_t* in, uint8_t keep, uint8_t flip, uint8_t* out, int width);
  void (*arithmetic)(const float* in, graph::Arithmetic::Operator op, float constant, float* out,
                     int width);
  /// Null for a cast that has no vector kernel.
  Convert (*find_cast)(DType from, const graph::Cast& cast);
};

struct MixingKernels {
  struct ForInput {
    void (*formula)(const ConstQuad& in, const graph::ColorFormula& op, const Quad& out, int width);
    void (*combine)(const std::byte* in, const graph::Combine& op, const float* operand,
                    bool broadcast, float* out, int width);
  };

  ForInput on_floats;
  /// These cast uint8 to float32 as they read it.
  ForInput on_bytes;
  /// One row of a colour matrix, over `count` planes that are `plane` bytes apart.
  void (*weighted_sum)(const std::byte* in, ptrdiff_t plane, const float* weights, int count,
                       float offset, float* out, int width);
  void (*curve)(const float* in, const graph::Curve& op, float* out, int width);
};

/// Each makes one row of the warp's window. A word holds four uint8 channels.
struct WarpKernels {
  void (*locate)(const graph::Warp& warp, int y, float* xs, float* ys);
  /// The index of each position's pixel, or -1 outside.
  void (*nearest_indices)(const graph::Warp& warp, const float* xs, const float* ys, int32_t* out);
  /// The word before the image holds the fill.
  void (*gather_words)(const int32_t* image, const int32_t* indices, int32_t* out, int width);
  /// `out` has slack, which this may write.
  void (*interpolate_bytes)(const graph::Warp& warp, const int32_t* image, int first, int channels,
                            const float* xs, const float* ys, int32_t* out);
  /// The same for Pillow's rule, which interpolates in doubles.
  void (*locate_doubles)(const graph::Warp& warp, int y, double* xs, double* ys);
  void (*interpolate_as_pillow)(const graph::Warp& warp, const int32_t* image, int first,
                                int channels, const double* xs, const double* ys, int32_t* out);
  void (*interpolate_floats)(const graph::Warp& warp, const float* plane, int channel,
                             const float* xs, const float* ys, float* out);
};

/// Null on a machine whose best target has no vectors.
const LayoutKernels* layout_kernels();
const FilterKernels* filter_kernels();
const PointKernels* point_kernels();
const MixingKernels* mixing_kernels();
const WarpKernels* warp_kernels();

}  // namespace pyflame_vision::backends::cpu
