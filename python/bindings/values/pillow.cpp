#include <sys/mman.h>

#include <memory>

#include "casters.h"
#include "gil.h"
#include "pyflame_vision/core/error.h"
#include "pyflame_vision/runtime/image.h"

namespace pyflame_vision::python {
namespace {

// The Arrow C data interface, a frozen ABI that consumers declare for themselves.
struct ArrowArray {
  int64_t length;
  int64_t null_count;
  int64_t offset;
  int64_t n_buffers;
  int64_t n_children;
  const void** buffers;
  ArrowArray** children;
  ArrowArray* dictionary;
  void (*release)(ArrowArray*);
  void* private_data;
};

// malloc maps a block this large afresh, and its page faults would cost as much as a decode.
void prefer_huge_pages([[maybe_unused]] void* data, [[maybe_unused]] size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr size_t kHugePage = size_t{2} << 20;
  if (bytes > 8 * kHugePage && std::align(kHugePage, kHugePage, data, bytes) != nullptr)
    madvise(data, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
}

// Pillow keeps one byte for a single band and four for more, with two bands at either end.
std::optional<Tensor> share_bands(nb::handle capsule, Size size, int bands, bool is_ours) {
  const auto* array = static_cast<ArrowArray*>(PyCapsule_GetPointer(capsule.ptr(), "arrow_array"));
  if (array == nullptr) throw nb::python_error();
  if (array->n_children == 1) array = array->children[0];
  const int64_t pixel = bands == 1 ? 1 : 4;
  if (array->n_buffers != 2 || array->offset != 0 ||
      array->length != pixel * size.height * size.width)
    return std::nullopt;
  void* data = const_cast<void*>(array->buffers[1]);
  if (is_ours) prefer_huge_pages(data, static_cast<size_t>(array->length));
  const std::shared_ptr<void> owner = shared_reference(capsule);
  Tensor pixels(data, DType::uint8, {size.height, size.width, bands},
                {pixel * size.width, pixel, bands == 2 ? 3 : 1}, owner, /*read_only=*/!is_ours);
  if (bands == 3) pixels.declare_spare_channel();
  return pixels;
}

/// Stands for the `PixelAccess` that `open()` gives, and calls that at the first use. In Python it
/// would double the time of a loop over pixels.
struct LaterPixelAccess {
  nb::object open;
  nb::object opened = {};

  static PyObject* target(PyObject* object) {
    auto& self = *nb::inst_ptr<LaterPixelAccess>(object);
    if (!self.opened.is_valid()) self.opened = nb::steal(PyObject_CallNoArgs(self.open.ptr()));
    return self.opened.ptr();
  }
  static PyObject* get(PyObject* object, PyObject* place) {
    PyObject* pixels = target(object);
    return pixels != nullptr ? PyObject_GetItem(pixels, place) : nullptr;
  }
  static int set(PyObject* object, PyObject* place, PyObject* colour) {
    PyObject* pixels = target(object);
    if (pixels == nullptr) return -1;
    return colour != nullptr ? PyObject_SetItem(pixels, place, colour)
                             : PyObject_DelItem(pixels, place);
  }
};

}  // namespace

void bind_pillow(nb::module_& module) {
  static PyType_Slot slots[] = {
      {Py_mp_subscript, reinterpret_cast<void*>(LaterPixelAccess::get)},
      {Py_mp_ass_subscript, reinterpret_cast<void*>(LaterPixelAccess::set)},
      {0, nullptr}};
  nb::class_<LaterPixelAccess>(module, "LaterPixelAccess", nb::type_slots(slots))
      .def(nb::init<nb::object>());
  module.def("share_pillow_bands", share_bands);
  module.def("set_palette", [](Image& image, std::vector<uint8_t> colours) {
    image.palette = std::move(colours);
  });
}

}  // namespace pyflame_vision::python
