#include "pyflame_vision/utils/overlay.h"

#include "pyflame_vision/core/error.h"
#include "pyflame_vision/core/threads.h"

namespace pyflame_vision::utils {
namespace {

constexpr int64_t kUncovered = -1;
constexpr int64_t kContested = -2;

void check_overlay(const Tensor& image, const Tensor& masks, int64_t colours, double alpha) {
  constexpr const char* kOp = "draw_segmentation_masks";
  if (image.ndim() != 3 || image.shape()[0] != 3 ||
      !(image.dtype() == DType::uint8 || is_floating(image.dtype())))
    fail(kOp, "it takes one uint8 or float RGB image, got ", image.shape(), ' ', image.dtype());
  if (masks.dtype() != DType::boolean) fail(kOp, "masks must be bool, got ", masks.dtype());
  if (masks.ndim() != 3 || masks.shape().slice(1, 3) != image.shape().slice(1, 3))
    fail(kOp, "masks of shape ", masks.shape(), " do not fit an image of shape ", image.shape());
  if (colours < masks.shape()[0])
    fail(kOp, "there are ", masks.shape()[0], " masks, but only ", colours, " colours");
  if (!(alpha >= 0 && alpha <= 1)) fail(kOp, "alpha is ", alpha, "; it must be between 0 and 1");
}

// The index of the one mask that covers each pixel of row `y`.
std::vector<int64_t> owners_in_row(const Tensor& masks, int64_t y) {
  std::vector<int64_t> owners(masks.shape()[2], kUncovered);
  for (int64_t mask = 0; mask < masks.shape()[0]; ++mask) {
    const std::byte* row = masks.bytes() + mask * masks.byte_stride(0) + y * masks.byte_stride(1);
    for (int64_t x = 0; x < std::ssize(owners); ++x)
      if (row[x * masks.byte_stride(2)] != std::byte{0})
        owners[x] = owners[x] == kUncovered ? mask : kContested;
  }
  return owners;
}

}  // namespace

Tensor overlay_masks(const Tensor& image, const Tensor& masks,
                     const std::vector<std::array<double, 3>>& colours, double alpha) {
  check_overlay(image, masks, std::ssize(colours), alpha);
  const DType dtype = image.dtype();
  // Uncovered pixels are blended with themselves, and each product rounds, as in torchvision.
  const DType working = is_floating(dtype) ? dtype : DType::float32;
  const DType of_weights = dtype == DType::float64 ? dtype : DType::float32;
  const double kept = represent(1 - alpha, of_weights);
  const double added = represent(alpha, of_weights);
  const double level = is_floating(dtype) ? 255 : 1;

  Tensor out = Tensor::empty(image.shape(), dtype);
  parallel_for(image.shape()[1], [&](int64_t y) {
    const std::vector<int64_t> owners = owners_in_row(masks, y);
    for (int c = 0; c < 3; ++c) {
      const Tensor from = image.select(0, c).select(0, y);
      std::byte* to = out.select(0, c).select(0, y).bytes();
      for (int64_t x = 0; x < std::ssize(owners); ++x) {
        const double below = load_value(from.bytes() + x * from.byte_stride(0), dtype);
        double above = owners[x] == kContested ? 0 : below;
        if (owners[x] >= 0) above = represent(colours[owners[x]][c] / level, dtype);
        const double sum = represent(below * kept, working) + represent(above * added, working);
        store_value(represent(sum, working), dtype, to + x * size_of(dtype));
      }
    }
  });
  return out;
}

}  // namespace pyflame_vision::utils
