#include "pyflame_vision/transforms/flip.h"

#include "transforms/checks.h"

namespace pyflame_vision::transforms {

using graph::AxisMap;

void HorizontalFlip::apply(Sample& sample, const Call& call) const {
  sample.move(FlipMotion{.horizontal = true}, call);
  sample.for_each_target([](Image& image) {
    const auto [height, width] = image.size();
    image.graph.append(graph::Remap{AxisMap::identity(height), AxisMap::mirror(width)});
  });
}

void VerticalFlip::apply(Sample& sample, const Call& call) const {
  sample.move(FlipMotion{.horizontal = false}, call);
  sample.for_each_target([](Image& image) {
    const auto [height, width] = image.size();
    image.graph.append(graph::Remap{AxisMap::mirror(height), AxisMap::identity(width)});
  });
}

void RandomHorizontalFlip::check() const { check_probability(kName, p); }

void RandomVerticalFlip::check() const { check_probability(kName, p); }

}  // namespace pyflame_vision::transforms
