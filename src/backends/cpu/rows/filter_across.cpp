#include <algorithm>

#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/rows/double_rows.h"
#include "backends/cpu/rows/rows.h"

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

/// Floats, a pixel at a time.
class PixelwiseAcrossRows final : public AcrossRows {
 public:
  using AcrossRows::AcrossRows;

  void write(int y, const Row& out) override {
    const Row in = input_->read_planar(y);
    for (int c = 0; c < spec().channels; c += 4) {
      const std::byte* pixels = interleave_from(in, c);
      kernels_.across_float(reinterpret_cast<const float*>(pixels), filter_, sums_.data<float>());
      layout_kernels()->split(sums_.data(), size_of(spec().dtype), 4, planes_from(out, c),
                              spec().size.width);
    }
  }

 private:
  Scratch sums_{4 * sizeof(float) * spec().size.width};
};

class DoublesAcrossRows final : public AcrossRows {
 public:
  using AcrossRows::AcrossRows;

  void write(int y, const Row& out) override {
    const Row in = input_->read_planar(y);
    for (int c = 0; c < spec().channels; ++c)
      filter_doubles_across(filter_, in.channel<double>(c), out.channel<double>(c));
  }
};

/// A convolution along a row is a weighted sum of that row at several offsets.
class ConvolvedRows final : public AcrossRows {
 public:
  using AcrossRows::AcrossRows;

  void write(int y, const Row& out) override {
    const Row in = input_->read_planar(y).from_column(
        std::min(filter_.first(0), filter_.first(spec().size.width - 1)));
    const Row sums = unmirrored_ ? (*unmirrored_)[0] : out;
    kernels_.convolve_across(in, filter_.table->weights, sums, spec());
    if (unmirrored_) layout_kernels()->reverse(sums, out, spec());
  }

 private:
  std::optional<RowBuffer> unmirrored_ =
      filter_.entries.is_mirror() ? std::make_optional<RowBuffer>(spec()) : std::nullopt;
};

}  // namespace

RowsPtr filter_across(RowsPtr input, const Filter& filter) {
  if (filter.table->dtype() == DType::float64)
    return std::make_unique<DoublesAcrossRows>(std::move(input), filter);
  if (filter.table->uniform) return std::make_unique<ConvolvedRows>(std::move(input), filter);
  return std::make_unique<PixelwiseAcrossRows>(std::move(input), filter);
}

}  // namespace pyflame_vision::backends::cpu
