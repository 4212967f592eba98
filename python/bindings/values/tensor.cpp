#include "arrays.h"
#include "casters.h"
#include "gil.h"
#include "pyflame_vision/backends/copies.h"
#include "pyflame_vision/core/error.h"
#include "pyflame_vision/core/image_tensor.h"
#include "pyflame_vision/cuda/cuda.h"

namespace pyflame_vision::python {
namespace {

// Before 3.12 a Python class cannot offer the buffer protocol, except through a native base.
nb::object buffer_base() {
  constexpr getbufferproc kGetBuffer = [](PyObject* self, Py_buffer* view, int flags) {
    const nb::object array = nb::steal(PyObject_CallMethod(self, "numpy", nullptr));
    view->obj = nullptr;
    return array.is_valid() ? PyObject_GetBuffer(array.ptr(), view, flags) : -1;
  };
  static PyType_Slot slots[] = {{Py_bf_getbuffer, reinterpret_cast<void*>(kGetBuffer)},
                                {0, nullptr}};
  static PyType_Spec spec{"pyflame_vision._core.BufferBase", sizeof(PyObject), 0,
                          Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
  return nb::steal(PyType_FromSpec(&spec));
}

}  // namespace

void bind_tensor(nb::module_& module) {
  nb::enum_<DType> dtypes(module, "DType");
  for (int i = 0; i < kDTypeCount; ++i)
    dtypes.value(name_of(static_cast<DType>(i)).data(), static_cast<DType>(i));

  module.attr("BufferBase") = buffer_base();
  module.def("share_array", [](nb::handle source) { return import_array(source); });
  module.def("share_gpu_capsule", [](nb::handle capsule, Device device, cuda::Stream producer) {
    return cuda::adopt(import_array(capsule, true), device, producer);
  });
  module.def("validate_image_shape", [](const Dims& shape) { ImageTensor::validate(shape); });

  nb::class_<Tensor>(module, "Tensor")
      .def_static("empty", &Tensor::empty)
      .def_prop_ro("shape", &Tensor::shape)
      .def_prop_ro("strides", &Tensor::strides)
      .def_prop_ro("dtype", &Tensor::dtype)
      .def_prop_ro("read_only", &Tensor::read_only)
      .def("is_contiguous", &Tensor::is_contiguous)
      .def_prop_ro("device", &Tensor::device)
      .def_prop_ro("address",
                   [](const Tensor& self) { return reinterpret_cast<uintptr_t>(self.address()); })
      .def("clone", copy_of, nb::call_guard<ReleaseGil>())
      .def("narrow", &Tensor::narrow)
      .def("restrided", &Tensor::restrided)
      .def("move_axis", &Tensor::move_axis)
      .def("select", &Tensor::select)
      .def("unsqueeze", &Tensor::unsqueeze)
      .def("reinterpret",
           [](const Tensor& self, DType dtype) {
             PYFLAME_VISION_ASSERT(size_of(dtype) == size_of(self.dtype()));
             return self.reinterpreted(dtype);
           })
      .def("numpy", to_numpy, nb::sig("def numpy(self) -> typing.Any"))
      .def("exporter", to_exporter, nb::arg("consumer").none(),
           nb::sig("def exporter(self, consumer: int | None) -> typing.Any"))
      .def("torch_capsule", to_torch_capsule);
}

}  // namespace pyflame_vision::python
