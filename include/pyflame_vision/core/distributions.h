#pragma once

// Each uses words as torch's CPU sampler of the same name does.

#include <span>
#include <vector>

#include "pyflame_vision/core/random.h"

namespace pyflame_vision {

/// Standard normal values, as `torch.randn` gives a contiguous float32 tensor, to about 1e-6.
void fill_normal(Random& random, std::span<float> values);
/// In [0, 1), as `torch.rand`.
void fill_unit(Random& random, std::span<float> values);
/// `count` shares that sum to 1, from a symmetric Dirichlet distribution.
std::vector<float> dirichlet(Random& random, double alpha, int count);
/// An index, with a probability in proportion to its weight, as `torch.multinomial`.
int weighted_index(Random& random, std::span<const double> weights);

}  // namespace pyflame_vision
