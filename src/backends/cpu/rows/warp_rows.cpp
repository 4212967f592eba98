#include <algorithm>
#include <cstring>

#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/rows/double_rows.h"
#include "backends/cpu/rows/rows.h"

namespace pyflame_vision::backends::cpu {
namespace {

/// Holds its whole input: uint8 as four channels to a word, so that one read fetches a pixel, and
/// other dtypes as planes.
class WarpRows final : public ComputedRows {
 public:
  WarpRows(Rows& input, const graph::Warp& warp, passes::RowOrder order)
      : ComputedRows(warp.output(input.spec())),
        warp_(warp),
        in_words_(spec().dtype == DType::uint8),
        image_(in_words_ ? planes_of_words()
                         : Tensor::empty({spec().channels, warp.input.height, warp.input.width},
                                         spec().dtype)) {
    if (!in_words_) {
      store_rows(input, order, {0, warp.input.height}, image_);
      return;
    }
    for_each_row(order, warp.input.height, [&](int y) {
      const Row in = input.read_planar(y);
      for (int c = 0; c < spec().channels; c += 4)
        layout_kernels()->join(in.four_from(c, spec()), 1, 4,
                               plane(c / 4) + y * image_.byte_stride(1), warp.input.width);
    });
  }

  void write(int y, const Row& out) override {
    if (in_doubles_)
      kernels_.locate_doubles(warp_, y, xs_.data<double>(), ys_.data<double>());
    else
      kernels_.locate(warp_, y, xs_.data<float>(), ys_.data<float>());
    if (is_nearest())
      kernels_.nearest_indices(warp_, xs_.data<float>(), ys_.data<float>(),
                               indices_.data<int32_t>());
    for (int c = 0; c < spec().channels; c += in_words_ ? 4 : 1) {
      if (in_words_)
        sample_bytes(c, out);
      else if (is_nearest())
        pick_values(c, out);
      else
        kernels_.interpolate_floats(warp_, plane<float>(c), c, xs_.data<float>(), ys_.data<float>(),
                                    out.channel<float>(c));
    }
  }

 private:
  bool is_nearest() const { return warp_.sampling == graph::Warp::Sampling::nearest; }

  /// Each follows a spare row, which ends in the fill. So the index -1 needs no test.
  Tensor planes_of_words() const {
    const auto [height, width] = warp_.input;
    Tensor planes = Tensor::empty({(spec().channels + 3) / 4, height + 1, width}, DType::int32)
                        .narrow(1, 1, height);
    for (int c = 0; c < planes.shape()[0] * 4; ++c)
      store_value(c < spec().channels ? warp_.fill_of(c) : 0, DType::uint8,
                  planes.bytes() + c / 4 * planes.byte_stride(0) - 4 + c % 4);
    return planes;
  }

  template <class T = std::byte>
  T* plane(int index) const {
    return reinterpret_cast<T*>(image_.bytes() + index * image_.byte_stride(0));
  }

  void sample_bytes(int first, const Row& out) {
    const int width = spec().size.width;
    const int channels = std::min(spec().channels - first, 4);
    const auto* image = plane<int32_t>(first / 4);
    if (is_nearest()) {
      kernels_.gather_words(image, indices_.data<int32_t>(), words_.data<int32_t>(), width);
    } else if (in_doubles_) {
      kernels_.interpolate_as_pillow(warp_, image, first, channels, xs_.data<double>(),
                                     ys_.data<double>(), words_.data<int32_t>());
    } else {
      kernels_.interpolate_bytes(warp_, image, first, channels, xs_.data<float>(),
                                 ys_.data<float>(), words_.data<int32_t>());
    }
    layout_kernels()->split(words_.data(), 1, 4, out.up_to_four_from(first, spec()), width);
  }

  void pick_values(int c, const Row& out) const {
    with_element_type(spec().dtype, [&]<class T>(T fill) {
      store_value(warp_.fill_of(c), spec().dtype, reinterpret_cast<std::byte*>(&fill));
      const auto* indices = indices_.data<int32_t>();
      const T* from = plane<T>(c);
      T* to = out.channel<T>(c);
      for (int x = 0, width = spec().size.width; x < width; ++x)
        to[x] = indices[x] < 0 ? fill : from[indices[x]];
    });
  }

  const graph::Warp& warp_;
  const WarpKernels& kernels_ = *warp_kernels();
  bool in_doubles_ = warp_.in_doubles(spec().dtype);
  bool in_words_;
  Tensor image_;
  Scratch xs_{sizeof(double) * spec().size.width};
  Scratch ys_{sizeof(double) * spec().size.width};
  Scratch indices_{sizeof(int32_t) * spec().size.width};
  Scratch words_{sizeof(int32_t) * spec().size.width};
};

}  // namespace

RowsPtr warp_rows(RowsPtr input, const graph::Warp& warp, passes::RowOrder order) {
  const DType dtype = input->spec().dtype;
  if (dtype != DType::uint8 && warp.in_doubles(dtype))
    return warp_rows_in_doubles(*input, warp, order);
  return std::make_unique<WarpRows>(*input, warp, order);
}

}  // namespace pyflame_vision::backends::cpu
