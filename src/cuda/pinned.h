#pragma once

#include <memory>

#include "pyflame_vision/core/tensor.h"

namespace pyflame_vision::cuda {

/// At least this many bytes that a GPU can copy from while the CPU goes on.
std::shared_ptr<std::byte> allocate_pinned(Device device, size_t bytes);

}  // namespace pyflame_vision::cuda
