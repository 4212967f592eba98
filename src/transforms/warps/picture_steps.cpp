#include "pyflame_vision/transforms/picture_steps.h"

#include "io/exif.h"
#include "pyflame_vision/core/limits.h"
#include "transforms/checks.h"
#include "transforms/warps/warp_image.h"

namespace pyflame_vision::transforms {

void Upright::check() const {
  if (orientation < 1 || orientation > 8)
    fail(kName, "the orientation is ", orientation, "; it must be 1 to 8");
}

void Upright::apply(Sample& sample, const Call& /*call*/) const {
  sample.for_each_target(
      [&](Image& image) { image.graph.append(io::upright(orientation, image.size())); });
}

void AffineMap::check() const {
  check_image_size(kName, canvas.height, canvas.width);
  check_warp_mode(kName, interpolation);
  for (const double value : to_source) check_finite(kName, "a coefficient", value);
}

void AffineMap::apply(Sample& sample, const Call& call) const {
  sample.for_each_target([&](Image& image) {
    graph::Warp warp{image.size(), canvas};
    std::copy(to_source.begin(), to_source.end(), warp.to_source.begin());
    warp_image(kName, image, std::move(warp), interpolation, fill, call);
  });
}

}  // namespace pyflame_vision::transforms
