#include "pyflame_vision/transforms/barriers.h"

#include "pyflame_vision/io/decode.h"
#include "pyflame_vision/io/encode.h"
#include "pyflame_vision/runtime/evaluate.h"
#include "transforms/checks.h"
#include "transforms/color/color_support.h"

namespace pyflame_vision::transforms {
namespace {

class JpegRoundTrip final : public graph::Barrier {
 public:
  explicit JpegRoundTrip(int quality) : quality_(quality) {}

  std::string describe() const override { return concat("JPEG at quality ", quality_); }
  void run_in_place(const Tensor& image) const override {
    const int64_t channels = image.shape()[0], together = channels == 3 ? 3 : 1;
    for (int64_t c = 0; c < channels; c += together) {
      const Tensor part = image.narrow(0, c, together);
      const io::EncodedBytes encoded{io::encode_jpeg(part, quality_), "the encoded image"};
      evaluate_into(io::open_image(encoded, {.mode = io::ImageReadMode::unchanged}), part);
    }
  }

 private:
  int quality_;
};

/// Contiguous, in `dtype`. It has two axes.
Tensor dense_as(const Tensor& values, DType dtype) {
  if (values.dtype() == dtype && values.is_contiguous()) return values;
  Image converted(values);
  converted.graph.cast(dtype);
  return evaluate(converted);
}

template <class T>
class MatrixProduct final : public graph::Barrier {
 public:
  MatrixProduct(const Tensor& matrix, const Tensor& mean, DType dtype)
      : matrix_(dense_as(matrix, dtype)), mean_(dense_as(mean.unsqueeze(0), dtype)) {}

  std::string describe() const override {
    return concat("a product with a matrix of ", matrix_.shape());
  }
  void run_in_place(const Tensor& image) const override {
    const int64_t count = image.numel();
    auto* __restrict out = image.data<T>();
    std::vector<T> centred(out, out + count);
    for (int64_t i = 0; i < count; ++i) centred[i] -= mean_.data<T>()[i];
    std::fill_n(out, count, T{0});
    for (int64_t i = 0; i < count; ++i) {
      const T* __restrict row = matrix_.data<T>() + i * count;
      const T weight = centred[i];
      for (int64_t j = 0; j < count; ++j) out[j] += weight * row[j];
    }
  }

 private:
  Tensor matrix_;
  Tensor mean_;
};

}  // namespace

void JPEG::check() const {
  check_bounds(kName, "quality", {1.0 * quality[0], 1.0 * quality[1]}, 1, 100);
}

JPEG::Draws JPEG::draw(Sample& /*sample*/, const Call& call) const {
  return {random ? static_cast<int>(call.random.integer(quality[0], quality[1] + 1)) : quality[0]};
}

JPEG::AtQuality JPEG::with(const Draws& draws) const { return {draws.quality}; }

void JPEG::AtQuality::check() const { JPEG{{quality, quality}}.check(); }

void JPEG::AtQuality::apply(Sample& sample, const Call& /*call*/) const {
  sample.for_each_image([&](Image& image) {
    // Pillow stores each ink inverted, and codes it as it would a gray image.
    const auto invert_inks = [&] {
      if (is_cmyk(image))
        image.graph.append_point(graph::Curve{graph::Curve::Function::invert_from, 0, 255});
    };
    if ((!is_cmyk(image) && gray_or_rgb(kName, image) != image.channels()) ||
        image.dtype() != DType::uint8)
      fail<TypeError>(kName, "it takes uint8 gray or RGB images, got ", image.spec());
    invert_inks();
    image.graph.append_barrier(std::make_shared<JpegRoundTrip>(quality));
    invert_inks();
  });
}

void LinearTransformation::check() const {
  if (!matrix || !mean) fail(kName, "it needs a matrix and a mean");
  if (mean->ndim() != 1 || matrix->shape() != Dims{mean->numel(), mean->numel()})
    fail(kName, "the matrix ", matrix->shape(), " must be square, with the side of the mean ",
         mean->shape());
  if (matrix->dtype() != graph::working_dtype(matrix->dtype()) || mean->dtype() != matrix->dtype())
    fail(kName, "the matrix is ", matrix->dtype(), " and the mean ", mean->dtype(),
         "; both must be float32, or both float64");
}

void LinearTransformation::apply(Sample& sample, const Call& /*call*/) const {
  sample.for_each_image([&](Image& image) {
    if (image.kind == Kind::picture) fail<TypeError>(kName, "it takes tensors, got a PIL image");
    if (int64_t{image.channels()} * image.size().height * image.size().width != mean->numel())
      fail(kName, "the matrix is for ", mean->numel(), " values, but the image is ", image.spec());
    const DType dtype = image.dtype() == DType::float64 ? DType::float64 : matrix->dtype();
    image.graph.cast(dtype);
    if (dtype == DType::float64)
      image.graph.append_barrier(std::make_shared<MatrixProduct<double>>(*matrix, *mean, dtype));
    else
      image.graph.append_barrier(std::make_shared<MatrixProduct<float>>(*matrix, *mean, dtype));
  });
}

}  // namespace pyflame_vision::transforms
