// Tells whether dicts, lists and objects still hold what they held, by identity, in nanoseconds.

#include <cstddef>
#include <cstring>

#include "bindings.h"

namespace pyflame_vision::python {
namespace {

// Python renews a class's tag after any change to it or to its bases. Until then the tag is 0.
// The stable ABI hides the field, so its place is tried on a class of our own when we are imported.
constexpr size_t kTagOffset = sizeof(PyVarObject) + 45 * sizeof(void*);
#ifndef Py_LIMITED_API
static_assert(kTagOffset == offsetof(PyTypeObject, tp_version_tag));
#endif
bool sees_tags = false;

unsigned tag_of(nb::handle type) {
  unsigned tag = 0;
  std::memcpy(&tag, reinterpret_cast<const std::byte*>(type.ptr()) + kTagOffset, sizeof(tag));
  return tag;
}

bool tags_follow_changes() {
  const nb::handle new_class(reinterpret_cast<PyObject*>(&PyType_Type));
  const nb::object base = new_class("Base", nb::tuple(), nb::dict());
  const nb::object derived = new_class("Derived", nb::make_tuple(base), nb::dict());
  const auto tag_after_setting = [&](int value) {
    nb::setattr(base, "member", nb::int_(value));
    nb::getattr(derived, "member");
    return tag_of(derived);
  };
  const unsigned first = tag_after_setting(1), second = tag_after_setting(2);
  return first != 0 && second != 0 && first != second;
}

unsigned long version_of(nb::handle object) { return sees_tags ? tag_of(object.type()) : 0; }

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
    parts.append(version_of(subject));
  }
  return nb::tuple(parts);
}

bool still_holds(PyObject* parts) {
  PyObject* subject = NB_TUPLE_GET_ITEM(parts, 0);
  const Py_ssize_t count = NB_TUPLE_GET_SIZE(parts) - 1;
  const auto then = [parts](Py_ssize_t i) { return NB_TUPLE_GET_ITEM(parts, i + 1); };
  if (PyDict_Check(subject)) {
    if (2 * NB_DICT_GET_SIZE(subject) != count) return false;
    PyObject* key = nullptr;
    PyObject* value = nullptr;
    Py_ssize_t position = 0;
    for (Py_ssize_t i = 0; PyDict_Next(subject, &position, &key, &value) != 0; i += 2)
      if (key != then(i) || value != then(i + 1)) return false;
    return true;
  }
  if (PyList_Check(subject)) {
    if (NB_LIST_GET_SIZE(subject) != count) return false;
    for (Py_ssize_t i = 0; i < count; ++i)
      if (NB_LIST_GET_ITEM(subject, i) != then(i)) return false;
    return true;
  }
  return version_of(subject) != 0 && version_of(subject) == PyLong_AsUnsignedLong(then(1)) &&
         nb::steal(PyObject_GenericGetDict(subject, nullptr)).ptr() == then(0);
}

}  // namespace

void bind_snapshot(nb::module_& module) {
  module.def("snapshot", snapshot, nb::sig("def snapshot(subject: object, /) -> object"));
  module.def("snapshots_hold", [](const nb::typed<nb::list, nb::object>& snapshots) {
    for (Py_ssize_t i = 0; i < NB_LIST_GET_SIZE(snapshots.ptr()); ++i)
      if (!still_holds(NB_LIST_GET_ITEM(snapshots.ptr(), i))) return false;
    return true;
  });
  sees_tags = tags_follow_changes();
  module.def("sees_class_changes", [] { return sees_tags; });
}

}  // namespace pyflame_vision::python
