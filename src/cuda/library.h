#pragma once

#include <dlfcn.h>

#include <string>

#include "pyflame_vision/cuda/cuda.h"

namespace pyflame_vision::cuda {

/// Sets a function pointer from an open shared library.
template <class Function>
void resolve(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  if (function == nullptr) fail<CudaError>("cuda", "its library is too old: it has no ", name);
}

}  // namespace pyflame_vision::cuda
