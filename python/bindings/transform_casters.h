#pragma once

#include "casters.h"
#include "pyflame_vision/transforms/arguments.h"
#include "pyflame_vision/transforms/pad.h"

namespace nanobind::detail {

namespace steps = pyflame_vision::transforms;

template <>
struct type_caster<steps::Padding>
    : pfv::python::TupleCaster<steps::Padding, &steps::Padding::left, &steps::Padding::top,
                               &steps::Padding::right, &steps::Padding::bottom> {};

template <>
struct type_caster<steps::Lengths> : list_caster<steps::Lengths, int> {};

template <class T>
struct type_caster<steps::OneOrTwo<T>> {
  using Both = make_caster<std::array<T, 2>>;
  NB_TYPE_CASTER(steps::OneOrTwo<T>, Both::Name)

  bool from_python(handle source, uint32_t flags, cleanup_list* cleanup) noexcept {
    Both both;
    if (!both.from_python(source, flags, cleanup)) return false;
    value = {both.value[0], both.value[1]};
    return true;
  }
};

template <>
struct type_caster<steps::Fill>
    : pfv::python::TupleCaster<steps::Fill, &steps::Fill::values, &steps::Fill::by_kind> {};

}  // namespace nanobind::detail
