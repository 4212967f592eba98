#pragma once

#include <tuple>

namespace pyflame_vision::transforms {

/// The steps for boxes and key points.
using DetectionSteps = std::tuple<>;

}  // namespace pyflame_vision::transforms
