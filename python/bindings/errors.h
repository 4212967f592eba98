#pragma once

#include <exception>

#include "bindings.h"

namespace pyflame_vision::python {

/// One of our errors as a Python exception, with `text` in place of its own. Others are rethrown.
nb::object to_python(const std::exception_ptr& thrown, const char* text = nullptr);

/// Whether a Python exception may come from a lack of memory or descriptors. It needs the GIL.
bool is_out_of_resources(nb::handle error);

}  // namespace pyflame_vision::python
