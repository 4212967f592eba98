#include "backends/cpu/rows/double_rows.h"

#include <vector>

#include "backends/shared/scalar.h"

namespace pyflame_vision::backends::cpu {
namespace {

template <class T>
class PreciseWarpRows final : public ComputedRows {
 public:
  PreciseWarpRows(Rows& input, const graph::Warp& warp, passes::RowOrder order)
      : ComputedRows(warp.output(input.spec())),
        warp_(warp),
        image_(Tensor::empty({spec().channels, warp.input.height, warp.input.width}, spec().dtype)),
        xs_(spec().size.width),
        ys_(spec().size.width) {
    store_rows(input, order, {0, warp.input.height}, image_);
  }

  void write(int y, const Row& out) override {
    precise::locate_row(warp_, y, xs_.data(), ys_.data());
    const ptrdiff_t width = warp_.input.width;
    for (int c = 0; c < spec().channels; ++c) {
      const T* plane = Row::first_of(image_).channel<T>(c);
      const auto read = [&](int row, int column) { return plane[row * width + column]; };
      for (int x = 0; x < spec().size.width; ++x)
        out.channel<T>(c)[x] =
            static_cast<T>(precise::sample(warp_, c, /*integral=*/false, xs_[x], ys_[x], read));
    }
  }

 private:
  const graph::Warp& warp_;
  Tensor image_;
  std::vector<double> xs_;
  std::vector<double> ys_;
};

}  // namespace

void filter_doubles_across(const graph::Filter& filter, const double* in, double* out) {
  for (int x = 0, width = filter.entries.size(); x < width; ++x) {
    const double *taps = in + filter.first(x), *weights = filter.double_weights(x);
    double sum = 0;
    for (int j = 0, count = filter.count(x); j < count; ++j) sum += taps[j] * weights[j];
    out[x] = sum;
  }
}

void filter_doubles_down(const graph::Filter& filter, int y, const std::byte* const* rows,
                         ptrdiff_t offset, double* out, int width) {
  std::fill_n(out, width, 0.0);
  for (int j = 0; j < filter.count(y); ++j) {
    const auto* in = reinterpret_cast<const double*>(rows[j] + offset);
    const double weight = filter.double_weights(y)[j];
    for (int x = 0; x < width; ++x) out[x] += in[x] * weight;
  }
}

void apply_to_doubles(const graph::ColorFormula& op, const ImageSpec& input, const Row& in,
                      const Row& out) {
  const int channels = op.output(input).channels;
  for (int x = 0; x < input.size.width; ++x) {
    const auto value = [&](int c) { return in.channel<double>(c)[x]; };
    const auto [r, g, b] = precise::apply_formula(op, {value(0), value(1), value(2)});
    for (int c = 0; c < channels; ++c)
      out.channel<double>(c)[x] = c < 3 ? std::array{r, g, b}[c] : value(c);
  }
}

void apply_to_doubles(const graph::ColorMatrix& op, const ImageSpec& input, const Row& in,
                      const Row& out) {
  auto weight = op.weights.begin();
  for (int c = 0; c < std::ssize(op.offsets); ++c) {
    auto* sums = out.channel<double>(c);
    std::fill_n(sums, input.size.width, op.offsets[c]);
    for (int k = 0; k < input.channels; ++k, ++weight)
      for (int x = 0; x < input.size.width; ++x) sums[x] += in.channel<double>(k)[x] * *weight;
  }
}

void combine_doubles(const graph::Combine& op, const double* in, const double* operand,
                     bool broadcast, double* out, int width) {
  const double second = op.function == graph::Combine::Function::stretch ? operand[1] : 0;
  for (int x = 0; x < width; ++x)
    out[x] = precise::apply_combine(op, in[x], operand[broadcast ? 0 : x], second);
}

RowsPtr warp_rows_in_doubles(Rows& input, const graph::Warp& warp, passes::RowOrder order) {
  if (input.spec().dtype == DType::float32)
    return std::make_unique<PreciseWarpRows<float>>(input, warp, order);
  return std::make_unique<PreciseWarpRows<double>>(input, warp, order);
}

}  // namespace pyflame_vision::backends::cpu
