#include "runtime/patches.h"

#include "pyflame_vision/core/error.h"

namespace pyflame_vision {

Size covered_by_patches(std::string_view op, Size size, int patch_size) {
  if (patch_size < 1) fail(op, "patch_size must be positive, got ", patch_size);
  if (patch_size > size.height || patch_size > size.width)
    fail(op, "patch_size ", patch_size, " is larger than the image, ", size);
  return {size.height - size.height % patch_size, size.width - size.width % patch_size};
}

void store_as_patches(Image& image, int patch_size, std::string_view op) {
  const Size covered = covered_by_patches(op, image.size(), patch_size);
  image.graph.append(graph::Remap::identity(covered));
  image.patch_size = patch_size;
}

}  // namespace pyflame_vision
