#pragma once

#include <string>
#include <utility>
#include <vector>

#include "pyflame_vision/core/tensor.h"

namespace pyflame_vision::nn {

/// Parameters and buffers by their dotted names, which are torchvision's, in order.
using StateDict = std::vector<std::pair<std::string, Tensor>>;

}  // namespace pyflame_vision::nn
