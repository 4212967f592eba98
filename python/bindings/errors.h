#pragma once

#include <exception>

#include "bindings.h"

namespace pyflame_vision::python {

/// One of our errors as a Python exception, with `text` in place of its own. Others are rethrown.
nb::object to_python(const std::exception_ptr& thrown, const char* text = nullptr);

}  // namespace pyflame_vision::python
