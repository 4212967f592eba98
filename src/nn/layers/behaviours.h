#pragma once

#include "nn/settings.h"
#include "pyflame_vision/nn/layers.h"

namespace pyflame_vision::nn {

using Behaviours = std::vector<const Behaviour*>;

Behaviours weighted_behaviours();
Behaviours pooling_behaviours();
Behaviours activation_behaviours();

}  // namespace pyflame_vision::nn
