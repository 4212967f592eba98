#include <algorithm>

#include "backends/cpu/kernels.h"
#include "backends/cpu/rows.h"
#include "backends/cpu/weight_pairs.h"

namespace pyflame_vision::backends::cpu {
namespace {

using graph::Filter;

/// The horizontal kernels compute all the channels of a pixel at once, four at most.
class AcrossRows : public ComputedRows {
 public:
  AcrossRows(RowsPtr input, const Filter& filter)
      : ComputedRows(filter.output(input->spec())), input_(std::move(input)), filter_(filter) {}

 protected:
  Quad planes_from(const Row& out, int first) const { return out.up_to_four_from(first, spec()); }

  /// Interleaves four channels of a planar row, repeating the last where there are fewer.
  const std::byte* interleave_from(const Row& in, int first) {
    const int width = input_->spec().size.width;
    const int element = size_of(spec().dtype);
    if (!interleaved_) interleaved_ = Scratch(size_t{4} * element * width);
    layout_kernels()->join(in.four_from(first, spec()), element, 4, interleaved_.data(), width);
    return interleaved_.data();
  }

  RowsPtr input_;
  const Filter& filter_;
  const FilterKernels& kernels_ = *filter_kernels();

 private:
  Scratch interleaved_;
};

class FixedAcrossRows final : public AcrossRows {
 public:
  using AcrossRows::AcrossRows;

  void write(int y, const Row& out) override {
    Row in = input_->read(y);
    if (!offsets_) pack_taps(in);
    if (reads_in_place_)
      return kernels_.across_fixed(in.lowest(spec()), taps_, planes_from(out, 0),
                                   spec().size.width);
    in = planar_(in, input_->spec());
    for (int c = 0; c < spec().channels; c += 4)
      kernels_.across_fixed(interleave_from(in, c), taps_, planes_from(out, c), spec().size.width);
  }

 private:
  void pack_taps(const Row& in) {
    reads_in_place_ = in.is_packed(spec());
    taps_.pixel_bytes = reads_in_place_ ? static_cast<int>(in.pixel_stride) : 4;
    taps_.upcoming_row = reads_in_place_ ? 2 * in.row_stride : 0;
    for (int c = 0; c < 4; ++c) {
      const bool in_place = reads_in_place_ && c < spec().channels;
      const ptrdiff_t offset = in_place ? in.channel(c) - in.lowest(spec()) : c;
      for (int tap = 0; tap < 4; ++tap) {
        uint8_t* lane = &taps_.selectors[tap / 2][4 * c + 2 * (tap % 2)];
        lane[0] = static_cast<uint8_t>(offset + tap * taps_.pixel_bytes);
        lane[1] = 0x80;  // Selects zero.
      }
    }

    const int input_width = input_->spec().size.width;
    const int window = std::min(filter_.table->stride, input_width);
    taps_.pairs = (window + 1) / 2;
    taps_.shift = filter_.table->shift;

    const int width = spec().size.width;
    const int loads = (taps_.pairs + 1) / 2;
    const int blocks = kernels_.blocks;
    const int group = blocks * PackedTaps::kPixelsPerBlock;
    const int padded = (width + group - 1) / group * group;
    offsets_ = Scratch(sizeof(int32_t) * padded);
    weights_ = Scratch(sizeof(int32_t) * padded * loads * 4);
    taps_.offsets = offsets_.data<int32_t>();
    taps_.weights = weights_.data<int32_t>();
    for (int x = 0; x < padded; ++x) {
      const int i = std::min(x, width - 1);
      // Near the right edge the window starts early, so that its unused taps stay inside the row.
      const int start = std::min(filter_.first(i), input_width - window);
      const int block = x / PackedTaps::kPixelsPerBlock & (blocks - 1);
      const ptrdiff_t turn = (x & -group) / blocks + x % PackedTaps::kPixelsPerBlock;
      offsets_.data<int32_t>()[turn * blocks + block] = start * taps_.pixel_bytes;
      for (int load = 0; load < loads; ++load) {
        int32_t* to = weights_.data<int32_t>() + ((turn * loads + load) * blocks + block) * 4;
        const int tap = start - filter_.first(i) + 4 * load;
        to[0] = to[2] = weight_pair(filter_, i, tap);
        to[1] = to[3] = weight_pair(filter_, i, tap + 2);
      }
    }
  }

  bool reads_in_place_ = false;
  PackedTaps taps_{};
  Scratch offsets_;
  Scratch weights_;
  PlanarView planar_;
};

/// Floats, and bytes with 32-bit weights: a pixel at a time.
class PixelwiseAcrossRows final : public AcrossRows {
 public:
  using AcrossRows::AcrossRows;

  void write(int y, const Row& out) override {
    const Row in = input_->read_planar(y);
    for (int c = 0; c < spec().channels; c += 4) {
      const std::byte* pixels = interleave_from(in, c);
      if (filter_.table->is_fixed())
        kernels_.across_wide(reinterpret_cast<const uint8_t*>(pixels), filter_,
                             sums_.data<uint8_t>());
      else
        kernels_.across_float(reinterpret_cast<const float*>(pixels), filter_, sums_.data<float>());
      layout_kernels()->split(sums_.data(), size_of(spec().dtype), 4, planes_from(out, c),
                              spec().size.width);
    }
  }

 private:
  Scratch sums_{4 * sizeof(float) * spec().size.width};
};

/// A convolution along a row is a weighted sum of that row at several offsets.
class ConvolvedRows final : public AcrossRows {
 public:
  using AcrossRows::AcrossRows;

  void write(int y, const Row& out) override {
    const Row in = input_->read_planar(y).from_column(
        std::min(filter_.first(0), filter_.first(spec().size.width - 1)));
    const int count = filter_.table->stride;
    for (int j = 0; j < count; ++j) shifted_[j] = in.from_column(j).data;
    for (int c = 0; c < spec().channels; ++c) {
      const bool mirrors = filter_.entries.is_mirror();
      kernels_.down_float(shifted_.data(), c * in.channel_stride, filter_.weights(0), count,
                          graph::SumOrder::of(filter_.table->summation, count),
                          mirrors ? sums_.data<float>() : out.channel<float>(c), spec().size.width);
      if (mirrors)
        layout_kernels()->reverse(sums_.data(), sizeof(float), out.channel(c), spec().size.width);
    }
  }

 private:
  std::vector<const std::byte*> shifted_{static_cast<size_t>(filter_.table->stride)};
  Scratch sums_{sizeof(float) * spec().size.width};
};

}  // namespace

RowsPtr filter_across(RowsPtr input, const Filter& filter) {
  if (filter.table->summation == graph::Summation::fixed16)
    return std::make_unique<FixedAcrossRows>(std::move(input), filter);
  if (filter.table->uniform) return std::make_unique<ConvolvedRows>(std::move(input), filter);
  return std::make_unique<PixelwiseAcrossRows>(std::move(input), filter);
}

}  // namespace pyflame_vision::backends::cpu
