#include "pyflame_vision/ops/patches.h"

#include <cstring>

#include "pyflame_vision/core/image_tensor.h"
#include "pyflame_vision/core/limits.h"
#include "pyflame_vision/core/threads.h"
#include "pyflame_vision/runtime/evaluate.h"
#include "runtime/patches.h"
#include "runtime/tiles.h"

namespace pyflame_vision::ops {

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
