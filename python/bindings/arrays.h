#pragma once

// Tensors to and from other libraries' arrays, without a copy.

#include "bindings.h"
#include "pyflame_vision/cuda/cuda.h"

namespace pyflame_vision::python {

inline constexpr int kDTypeCount = static_cast<int>(DType::float64) + 1;

/// From a DLPack capsule, or anything with DLPack or the buffer protocol.
Tensor import_array(nb::handle source, bool on_gpu = false);
nb::object to_numpy(const Tensor& tensor);
/// An object with `__dlpack__`.
nb::object to_exporter(const Tensor& tensor, std::optional<cuda::Stream> consumer);
/// It copies what torch cannot share. On a GPU, `consumer` waits for the contents.
nb::object to_torch_capsule(const Tensor& tensor, cuda::Stream consumer = {});

}  // namespace pyflame_vision::python
