#pragma once

#include <tuple>

namespace pyflame_vision::transforms {

/// The steps that `pipe` adds to torchvision's.
using PipeSteps = std::tuple<>;

}  // namespace pyflame_vision::transforms
