#pragma once

#include <string>

#include "cuda/driver.h"

namespace pyflame_vision::cuda {

/// The function `kernel` of a source, loaded once for each device, whose context must be current.
/// Sources are told apart by their address, so they must live for good.
Handle load_kernel(Device device, const std::string& source);

}  // namespace pyflame_vision::cuda
