#pragma once

// Copies on a device, and between devices.

#include "pyflame_vision/core/tensor.h"

namespace pyflame_vision {

/// The tensor itself if it is there already, else a contiguous copy. One to the CPU waits for the
/// GPU.
Tensor moved_to(Device device, const Tensor& tensor);

/// A contiguous copy on the same device.
Tensor copy_of(const Tensor& tensor);

}  // namespace pyflame_vision
