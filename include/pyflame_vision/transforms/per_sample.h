#pragma once

#include "pyflame_vision/transforms/transform.h"

namespace pyflame_vision::transforms {

/// Applies the transform to each entry of a batch's first axis in turn, so that each gets its own
/// draws. The batch is not empty.
std::vector<Image> apply_per_sample(const Transform& transform, const Image& batch, Random& random);

/// Images of one shape and dtype as a new [N, ...] tensor.
Tensor evaluate_stacked(const std::vector<Image>& images);

}  // namespace pyflame_vision::transforms
