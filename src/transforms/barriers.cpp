#include "pyflame_vision/transforms/barriers.h"

#include "pyflame_vision/io/decode.h"
#include "pyflame_vision/io/encode.h"
#include "pyflame_vision/runtime/evaluate.h"
#include "transforms/checks.h"
#include "transforms/color_support.h"

namespace pyflame_vision::transforms {
namespace {

class JpegRoundTrip final : public graph::Barrier {
 public:
  explicit JpegRoundTrip(int quality) : quality_(quality) {}

  std::string describe() const override { return concat("JPEG at quality ", quality_); }
  void run_in_place(const Tensor& image) const override {
    evaluate_into(io::open_image({io::encode_jpeg(image, quality_), "the encoded image"}), image);
  }

 private:
  int quality_;
};

class MatrixProduct final : public graph::Barrier {
 public:
  MatrixProduct(const Tensor& matrix, Tensor mean)
      : matrix_(matrix.is_contiguous() ? matrix : matrix.clone()), mean_(std::move(mean)) {}

  std::string describe() const override {
    return concat("a product with a matrix of ", matrix_.shape());
  }
  void run_in_place(const Tensor& image) const override {
    const int64_t count = image.numel();
    auto* __restrict out = image.data<float>();
    std::vector<float> centred(out, out + count);
    for (int64_t i = 0; i < count; ++i) centred[i] -= mean_.data<float>()[i * mean_.strides()[0]];
    std::fill_n(out, count, 0.0F);
    for (int64_t i = 0; i < count; ++i) {
      const float* __restrict row = matrix_.data<float>() + i * count;
      const float weight = centred[i];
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

void JPEG::apply(Sample& sample, const Call& call) const {
  const int chosen =
      random ? static_cast<int>(call.random.integer(quality[0], quality[1] + 1)) : quality[0];
  call.note("quality", chosen);
  sample.for_each_image([&](Image& image) {
    if (gray_or_rgb(kName, image) != image.channels() || image.dtype() != DType::uint8)
      fail<TypeError>(kName, "it takes uint8 gray or RGB images, got ", image.spec());
    image.graph.append_barrier(std::make_shared<JpegRoundTrip>(chosen));
  });
}

void LinearTransformation::check() const {
  if (!matrix || !mean) fail(kName, "it needs a matrix and a mean");
  if (mean->ndim() != 1 || matrix->shape() != Dims{mean->numel(), mean->numel()})
    fail(kName, "the matrix ", matrix->shape(), " must be square, with the side of the mean ",
         mean->shape());
  if (matrix->dtype() != DType::float32 || mean->dtype() != DType::float32)
    fail(kName, "the matrix is ", matrix->dtype(), " and the mean ", mean->dtype(),
         "; both must be float32");
}

void LinearTransformation::apply(Sample& sample, const Call& /*call*/) const {
  sample.for_each_image([&](Image& image) {
    if (image.kind == Kind::picture) fail<TypeError>(kName, "it takes tensors, got a PIL image");
    if (int64_t{image.channels()} * image.size().height * image.size().width != mean->numel())
      fail(kName, "the matrix is for ", mean->numel(), " values, but the image is ", image.spec());
    image.graph.cast(DType::float32);
    image.graph.append_barrier(std::make_shared<MatrixProduct>(*matrix, *mean));
  });
}

}  // namespace pyflame_vision::transforms
