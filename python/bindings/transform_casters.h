#pragma once

#include "casters.h"
#include "pyflame_vision/transforms/pad.h"

namespace nanobind::detail {

namespace steps = pyflame_vision::transforms;

template <>
struct type_caster<steps::Padding>
    : pfv::python::TupleCaster<steps::Padding, &steps::Padding::left, &steps::Padding::top,
                               &steps::Padding::right, &steps::Padding::bottom> {};

template <>
struct type_caster<steps::Fill>
    : pfv::python::TupleCaster<steps::Fill, &steps::Fill::values, &steps::Fill::by_kind> {};

}  // namespace nanobind::detail
