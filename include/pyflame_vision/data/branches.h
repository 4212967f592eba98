#pragma once

// Images of any sizes, each computed into its own places in a batch.

#include <exception>
#include <optional>
#include <span>
#include <vector>

#include "pyflame_vision/transforms/transform.h"

namespace pyflame_vision::data {

/// Steps that draw nothing, and what becomes of their result.
struct Branch {
  std::vector<transforms::Transform> steps;
  /// Of the result's shape, with any strides. Or else its squares of side P, in groups of M by M,
  /// each stored T times: [C, H / MP, M, P, T, W / MP, M, P].
  std::optional<Tensor> out = {};
  /// They go on from the result, which is computed only once.
  std::vector<Branch> branches = {};
};

/// Follows one branch from each image, on the CPU's pool. Gives each image's error, or null.
std::vector<std::exception_ptr> follow_branches(std::span<const Image> images,
                                                std::span<const Branch> branches);

}  // namespace pyflame_vision::data
