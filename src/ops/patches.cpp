#include "pyflame_vision/ops/patches.h"

#include <cstring>

#include "pyflame_vision/core/image_tensor.h"
#include "pyflame_vision/core/limits.h"
#include "pyflame_vision/core/threads.h"
#include "pyflame_vision/runtime/evaluate.h"
#include "runtime/tiles.h"

namespace pyflame_vision::ops {
namespace {

Size covered_by_patches(std::string_view op, Size size, int patch_size) {
  if (patch_size < 1) fail(op, "patch_size must be positive, got ", patch_size);
  if (patch_size > size.height || patch_size > size.width)
    fail(op, "patch_size ", patch_size, " is larger than the image, ", size);
  return {size.height - size.height % patch_size, size.width - size.width % patch_size};
}

}  // namespace

void store_as_patches(Image& image, int patch_size, std::string_view op) {
  const Size covered = covered_by_patches(op, image.size(), patch_size);
  image.graph.append(graph::Remap::identity(covered));
  image.patch_size = patch_size;
}

Tensor im2patch(const Tensor& images, int patch_size) {
  ImageTensor::validate(images.shape(), "im2patch");
  Image image(images);
  store_as_patches(image, patch_size, "im2patch");
  return evaluate(image);
}

Tensor patch2im(const Tensor& patches, Size size, int patch_size) {
  constexpr const char* kOp = "patch2im";
  check_image_size(kOp, size.height, size.width);
  const Size covered = covered_by_patches(kOp, size, patch_size);
  const int64_t area = int64_t{patch_size} * patch_size;
  const int64_t count = int64_t{covered.height} * covered.width / area;
  const Dims& shape = patches.shape();
  if (shape.size() < 2 || shape[-2] != count || shape[-1] % area != 0)
    fail(kOp, "an image of ", size, " has patches of shape [..., ", count, ", C * ", area,
         "], got ", shape);

  const Dims batch = shape.slice(0, shape.size() - 2);
  const Dims result = batch + Dims{shape[-1] / area, size.height, size.width};
  ImageTensor::validate(result, kOp);
  Tensor images = Tensor::empty(result, patches.dtype());
  parallel_for(batch.product(), [&](int64_t i) {
    const Tensor image = images.select_flat(batch.size(), i);
    if (covered != size) std::memset(image.bytes(), 0, image.end() - image.begin());
    evaluate_into(Image(tiles_of_patches(patches.select_flat(batch.size(), i), size, patch_size)),
                  tiles_of_image(image, patch_size));
  });
  return images;
}

}  // namespace pyflame_vision::ops
