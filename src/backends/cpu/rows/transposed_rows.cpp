#include <utility>

#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/rows/rows.h"

namespace pyflame_vision::backends::cpu {
namespace {

/// Turns a cache line's worth of columns at a time, so that each line is read once.
class TransposedRows final : public Rows {
 public:
  TransposedRows(Tensor image, const ImageSpec& turned)
      : Rows(turned),
        image_(std::move(image)),
        element_(size_of(turned.dtype)),
        band_rows_(std::min(kCacheLine / element_, turned.size.height)),
        band_(turned, band_rows_) {}

  Row read(int y) override {
    const int first = y - y % band_rows_;
    if (std::exchange(first_, first) != first) {
      const Row from = Row::first_of(image_).from_column(first);
      const int count = std::min(band_rows_, spec().size.height - first);
      for (int c = 0; c < spec().channels; ++c)
        layout_kernels()->transpose(
            {from.channel(c), from.row_stride, band_[0].channel(c),
             band_[0].channel_stride * spec().channels, element_, count, nullptr},
            spec().size.width);
    }
    return band_[y - first];
  }

 private:
  static constexpr int kCacheLine = 64;

  Tensor image_;
  int element_;
  int band_rows_;
  RowBuffer band_;
  int first_ = -1;
};

}  // namespace

RowsPtr transposed_rows(const Tensor& image, const std::byte* readable_end) {
  const auto side = [&](int axis) { return static_cast<int>(image.shape()[axis]); };
  const int element = size_of(image.dtype());
  if (image.strides()[2] != 1 || (element != 1 && element != 4))
    return tensor_rows(image.move_axis(1, 2), readable_end);
  return std::make_unique<TransposedRows>(image,
                                          ImageSpec{side(0), {side(2), side(1)}, image.dtype()});
}

}  // namespace pyflame_vision::backends::cpu
