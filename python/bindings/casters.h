#pragma once

// Small structs cross the border as tuples, and paths in the file system's encoding.

#include "bindings.h"
#include "pyflame_vision/core/geometry.h"
#include "pyflame_vision/core/tensor.h"

namespace pyflame_vision::python {

/// A file name, which need not be valid UTF-8.
struct Path {
  std::string bytes;
};

inline nb::str decode_path(const std::string& bytes) {
  return nb::steal<nb::str>(PyUnicode_DecodeFSDefaultAndSize(bytes.data(), std::ssize(bytes)));
}

/// Converts `Struct` to and from a tuple of its members.
template <class Struct, auto... Members>
struct TupleCaster {
  using Tuple = std::tuple<std::decay_t<decltype(std::declval<Struct>().*Members)>...>;
  using Inner = nb::detail::make_caster<Tuple>;
  using Value = Struct;
  static constexpr auto Name = Inner::Name;
  template <class T>
  using Cast = nb::detail::movable_cast_t<T>;
  template <class T>
  static constexpr bool can_cast() {
    return true;
  }
  explicit operator Struct*() { return &value; }
  explicit operator Struct&() { return value; }
  explicit operator Struct&&() { return std::move(value); }

  bool from_python(nb::handle source, uint32_t flags, nb::detail::cleanup_list* cleanup) noexcept {
    Inner inner;
    if (!inner.from_python(source, flags, cleanup)) return false;
    std::tie(value.*Members...) = inner.operator Tuple();
    return true;
  }

  static nb::handle from_cpp(const Struct& source, nb::rv_policy policy,
                             nb::detail::cleanup_list* cleanup) noexcept {
    return Inner::from_cpp(Tuple{source.*Members...}, policy, cleanup);
  }

  Struct value{};
};

}  // namespace pyflame_vision::python

namespace nanobind::detail {

namespace pfv = pyflame_vision;

template <>
struct type_caster<pfv::Size>
    : pfv::python::TupleCaster<pfv::Size, &pfv::Size::height, &pfv::Size::width> {};

template <>
struct type_caster<pfv::Rect>
    : pfv::python::TupleCaster<pfv::Rect, &pfv::Rect::top, &pfv::Rect::left, &pfv::Rect::height,
                               &pfv::Rect::width> {};

template <>
struct type_caster<pfv::Dims> {
  NB_TYPE_CASTER(pfv::Dims, const_name("tuple[int, ...]"))

  bool from_python(handle source, uint32_t flags, cleanup_list* cleanup) noexcept {
    make_caster<std::vector<int64_t>> values;
    if (!values.from_python(source, flags, cleanup) || values.value.size() > pfv::Dims::kMaxRank)
      return false;
    value = {};  // One caster serves every item of a list.
    for (const int64_t side : values.value) value.push_back(side);
    return true;
  }

  static handle from_cpp(const pfv::Dims& dims, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    PyObject* result = PyTuple_New(dims.size());
    for (int axis = 0; result != nullptr && axis < dims.size(); ++axis)
      PyTuple_SetItem(result, axis, PyLong_FromLongLong(dims[axis]));
    return result;
  }
};

template <>
struct type_caster<pfv::python::Path> {
  NB_TYPE_CASTER(pfv::python::Path, const_name("str"))

  bool from_python(handle source, uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    const object encoded =
        steal(PyUnicode_Check(source.ptr()) ? PyUnicode_EncodeFSDefault(source.ptr()) : nullptr);
    if (!encoded.is_valid()) {
      PyErr_Clear();
      return false;
    }
    value.bytes.assign(PyBytes_AsString(encoded.ptr()), PyBytes_Size(encoded.ptr()));
    return true;
  }

  static handle from_cpp(const pfv::python::Path& path, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    return pfv::python::decode_path(path.bytes).release();
  }
};

}  // namespace nanobind::detail
