#pragma once

#include <cstdint>
#include <vector>

#include "pyflame_vision/core/tensor.h"

namespace pyflame_vision::utils {

/// Whole numbers, so that adding those of many images loses nothing, in any order.
struct ChannelSums {
  uint64_t values = 0;
  uint64_t squares = 0;
};

/// What the mean and the standard deviation of each channel of a uint8 [C, H, W] image follow from.
/// It is fastest on a decoded image, whose channels are interleaved in memory.
std::vector<ChannelSums> channel_sums(const Tensor& image);

}  // namespace pyflame_vision::utils
