#pragma once

#include <vector>

#include "backends/cpu/kernels/band_kernels.h"
#include "pyflame_vision/graph/filter.h"

namespace pyflame_vision::backends::cpu {

/// A horizontal filter on bytes, prepared for bands of rows of one layout.
class BandFilter {
 public:
  struct Start {
    /// The lowest address of the row's first pixel.
    const std::byte* data;
    ptrdiff_t channel_stride;
  };
  using Band = std::array<Start, BandTurn::kMostRows>;

  /// `layout` is planar or packed. Its `row_stride` is 0 unless the next band is worth fetching.
  BandFilter(const graph::Filter& filter, const ImageSpec& input, const Row& layout);

  /// `out` is the band's first pair of rows, in a RowBuffer. The next band is `to_next` bytes on.
  void run(const Band& in, const Row& out, ptrdiff_t to_next);

 private:
  /// Some outputs, and the inputs under them, whose columns fit in the first-level cache.
  struct Piece {
    graph::Interval outputs;
    graph::Interval inputs;
  };

  void cut_into_pieces(const graph::Filter& filter);
  void pack_taps(const graph::Filter& filter);
  void prepare_turn(const Row& layout);
  void plan_fetches(const Row& layout);

  const BandKernels& kernels_ = *band_kernels();
  ImageSpec input_;
  int pixel_bytes_;
  int pixels_per_load_;
  std::vector<Piece> pieces_;
  std::vector<int32_t> taps_;
  std::vector<ptrdiff_t> lines_;
  Scratch columns_;
  /// By the first channel of a turn.
  alignas(16) uint8_t selectors_[4][16]{};
  BandTurn turn_{};
  BandSums sums_{};
};

}  // namespace pyflame_vision::backends::cpu
