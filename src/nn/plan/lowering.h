#pragma once

#include <span>

#include "nn/plan/program.h"
#include "pyflame_vision/nn/value.h"

namespace pyflame_vision::nn {

Program lower(std::span<const Value> inputs, std::span<const Value> outputs);

}  // namespace pyflame_vision::nn
