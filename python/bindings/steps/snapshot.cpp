// Tells whether dicts, lists and objects still hold what they held, by identity, in nanoseconds.

#include <algorithm>
#include <span>

#include "bindings.h"

namespace pyflame_vision::python {
namespace {

// Python renews a class's tag after any change to it or to its bases. Until then the tag is 0.
unsigned long version_of(PyObject* object) { return Py_TYPE(object)->tp_version_tag; }

/// The subject, then: a dict's keys and values, a list's items, or an object's dict and tag.
nb::tuple snapshot(nb::handle subject) {
  nb::list parts;
  parts.append(subject);
  if (PyDict_Check(subject.ptr())) {
    for (const auto& [key, value] : nb::borrow<nb::dict>(subject)) {
      parts.append(key);
      parts.append(value);
    }
  } else if (PyList_Check(subject.ptr())) {
    parts.extend(subject);
  } else {
    parts.append(subject.attr("__dict__"));
    parts.append(version_of(subject.ptr()));
  }
  return nb::tuple(parts);
}

bool still_holds(std::span<PyObject* const> parts) {
  PyObject* subject = parts[0];
  const auto then = parts.subspan(1);
  if (PyDict_Check(subject)) {
    if (2 * PyDict_GET_SIZE(subject) != std::ssize(then)) return false;
    PyObject* key = nullptr;
    PyObject* value = nullptr;
    Py_ssize_t position = 0;
    for (size_t i = 0; PyDict_Next(subject, &position, &key, &value) != 0; i += 2)
      if (key != then[i] || value != then[i + 1]) return false;
    return true;
  }
  if (PyList_Check(subject))
    return PyList_GET_SIZE(subject) == std::ssize(then) &&
           std::equal(then.begin(), then.end(), PySequence_Fast_ITEMS(subject));
  return version_of(subject) != 0 && version_of(subject) == PyLong_AsUnsignedLong(then[1]) &&
         nb::steal(PyObject_GenericGetDict(subject, nullptr)).ptr() == then[0];
}

std::span<PyObject* const> items_of(PyObject* sequence) {
  return {PySequence_Fast_ITEMS(sequence), static_cast<size_t>(Py_SIZE(sequence))};
}

}  // namespace

void bind_snapshot(nb::module_& module) {
  module.def("snapshot", snapshot, nb::sig("def snapshot(subject: object, /) -> object"));
  module.def("snapshots_hold", [](const nb::typed<nb::list, nb::object>& snapshots) {
    return std::ranges::all_of(items_of(snapshots.ptr()),
                               [](PyObject* one) { return still_holds(items_of(one)); });
  });
}

}  // namespace pyflame_vision::python
