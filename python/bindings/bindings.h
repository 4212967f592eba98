#pragma once

// Every binding file includes this, so that all of them convert types alike.

#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <functional>
#include <memory>
#include <sstream>
#include <variant>

namespace nb = nanobind;

namespace pyflame_vision::python {

void bind_errors(nb::module_& module);
void bind_settings(nb::module_& module);
void bind_tensor(nb::module_& module);
void bind_random(nb::module_& module);
void bind_image(nb::module_& module);
void bind_pillow(nb::module_& module);
void bind_transforms(nb::module_& module);
void bind_io(nb::module_& module);
void bind_data(nb::module_& module);

}  // namespace pyflame_vision::python
