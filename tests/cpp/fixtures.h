#pragma once

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmath>
#include <cstring>

#include "pyflame_vision/core/error.h"
#include "pyflame_vision/runtime/evaluate.h"
#include "pyflame_vision/transforms.h"

namespace pyflame_vision::testing {

/// A contiguous tensor that ends at an unmapped page, so that a stray access crashes the test.
inline Tensor guarded(const Dims& shape, DType dtype) {
  const size_t page = sysconf(_SC_PAGESIZE);
  const size_t bytes = shape.product() * size_of(dtype);
  const size_t usable = (bytes + page - 1) / page * page;
  auto* start = static_cast<std::byte*>(
      mmap(nullptr, usable + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(start + usable, page, PROT_NONE);
  return {start + usable - bytes, dtype, shape, Tensor::contiguous_strides(shape),
          std::shared_ptr<void>(start, [=](void* memory) { munmap(memory, usable + page); })};
}

inline Tensor noise(const Dims& shape, DType dtype, Random& random) {
  Tensor tensor = guarded(shape, dtype);
  const double range = is_floating(dtype) ? 1 : white_level(dtype) + 1;
  for (int64_t i = 0; i < tensor.numel(); ++i)
    store_value(random.unit() * range, dtype, tensor.bytes() + i * size_of(dtype));
  return tensor;
}

inline ::testing::AssertionResult same_bits(const Tensor& got, const Tensor& want) {
  if (got.shape() != want.shape() || got.dtype() != want.dtype())
    return ::testing::AssertionFailure()
           << concat(got.shape(), ' ', got.dtype(), " is not ", want.shape(), ' ', want.dtype());
  const Tensor a = got.clone();
  const Tensor b = want.clone();
  const int element = size_of(a.dtype());
  for (int64_t i = 0; i < a.numel(); ++i) {
    const std::byte* x = a.bytes() + i * element;
    const std::byte* y = b.bytes() + i * element;
    // The sign and payload of a NaN depend on the order of operands.
    const bool both_nan =
        std::isnan(load_value(x, a.dtype())) && std::isnan(load_value(y, a.dtype()));
    if (!both_nan && std::memcmp(x, y, element) != 0)
      return ::testing::AssertionFailure()
             << concat("element ", i, " of ", a.shape(), " is ", load_value(x, a.dtype()), ", not ",
                       load_value(y, a.dtype()));
  }
  return ::testing::AssertionSuccess();
}

/// Stands in for a codec, and refuses to go back a row as they do.
class StreamedImage final : public graph::EncodedImage {
 public:
  /// `pixels` is contiguous [H, W, C].
  explicit StreamedImage(Tensor pixels) : pixels_(std::move(pixels)) {}

  graph::ImageSpec spec() const override { return Image(pixels_, Kind::array).spec(); }
  std::string describe() const override { return "stream"; }
  std::unique_ptr<graph::RowDecoder> decode(Rect region) const override {
    return std::make_unique<Decoder>(
        pixels_.narrow(0, region.top, region.height).narrow(1, region.left, region.width));
  }

 private:
  class Decoder final : public graph::RowDecoder {
   public:
    explicit Decoder(Tensor region) : region_(std::move(region)) {}

    const std::byte* row(int y) override {
      PYFLAME_VISION_ASSERT(y >= last_);
      last_ = y;
      const Tensor source = region_.select(0, y);
      row_.assign(source.begin(), source.end());
      row_.resize(row_.size() + graph::kRowSlack);
      return row_.data();
    }

   private:
    Tensor region_;
    std::vector<std::byte> row_;
    int last_ = 0;
  };

  Tensor pixels_;
};

}  // namespace pyflame_vision::testing
