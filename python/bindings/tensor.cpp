#include <nanobind/ndarray.h>

#include "casters.h"
#include "gil.h"
#include "pyflame_vision/core/error.h"
#include "pyflame_vision/core/image_tensor.h"
#include "pyflame_vision/cuda/cuda.h"

namespace pyflame_vision::python {
namespace {

constexpr int kDTypeCount = static_cast<int>(DType::float64) + 1;

nb::dlpack::dtype to_dlpack(DType dtype) {
  using Code = nb::dlpack::dtype_code;
  constexpr Code kCodes[kDTypeCount] = {Code::Bool,   Code::UInt,  Code::Int,  Code::UInt,
                                        Code::Int,    Code::Int,   Code::Int,  Code::Float,
                                        Code::Bfloat, Code::Float, Code::Float};
  return {static_cast<uint8_t>(kCodes[static_cast<int>(dtype)]),
          static_cast<uint8_t>(8 * size_of(dtype)), 1};
}

DType from_dlpack(nb::dlpack::dtype theirs) {
  for (int i = 0; i < kDTypeCount; ++i)
    if (to_dlpack(static_cast<DType>(i)) == theirs) return static_cast<DType>(i);
  fail<TypeError>("Tensor", "this ", int{theirs.bits},
                  "-bit dtype is not supported; use bool, uint8, ",
                  "uint16, a signed integer or a real float");
}

template <class Array>
Tensor share(const Array& array, bool read_only, bool on_gpu) {
  const int type = array.device_type();
  if (on_gpu ? type != nb::device::cuda::value && type != nb::device::cuda_managed::value
             : type != nb::device::cpu::value && type != nb::device::cuda_host::value)
    fail("Tensor", "the array is on DLPack's device type ", type, ", not on ",
         on_gpu ? "a GPU" : "the CPU");
  Dims shape;
  Dims strides;
  for (size_t axis = 0; axis < array.ndim(); ++axis) {
    shape.push_back(static_cast<int64_t>(array.shape(axis)));
    strides.push_back(array.stride(axis));
  }
  return {const_cast<void*>(static_cast<const void*>(array.data())),
          from_dlpack(array.dtype()),
          shape,
          strides,
          std::make_shared<Array>(array),
          read_only};
}

Tensor import_array(nb::handle source, bool on_gpu) {
  if (nb::ndarray<> array; nb::try_cast(source, array, false)) return share(array, false, on_gpu);
  if (nb::ndarray<nb::ro> array; nb::try_cast(source, array, false))
    return share(array, true, on_gpu);
  fail<TypeError>(
      "Tensor", "cannot share memory with this ", nb::inst_name(source).c_str(),
      "; it needs a numeric dtype in native byte order, and DLPack or the buffer protocol");
}

template <class... Traits>
nb::object export_as(const Tensor& tensor) {
  size_t shape[Dims::kMaxRank];
  std::copy(tensor.shape().begin(), tensor.shape().end(), shape);
  const nb::capsule owner(new std::shared_ptr<void>(tensor.owner()), [](void* held) noexcept {
    delete static_cast<std::shared_ptr<void>*>(held);
  });
  return nb::cast(nb::ndarray<Traits...>(
      tensor.address(), tensor.ndim(), shape, owner, tensor.strides().begin(),
      to_dlpack(tensor.dtype()),
      tensor.device() == kCpu ? nb::device::cpu::value : nb::device::cuda::value,
      std::max(tensor.device(), 0)));
}

template <class Framework>
nb::object export_array(const Tensor& tensor) {
  return tensor.read_only() ? export_as<Framework, nb::ro>(tensor) : export_as<Framework>(tensor);
}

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
  module.def("share_array", [](nb::handle source) { return import_array(source, false); });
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
      .def(
          "numpy",
          [](const Tensor& self) {
            self.bytes();  // Refuses a tensor on a GPU.
            return export_array<nb::numpy>(self);
          },
          nb::sig("def numpy(self) -> typing.Any"))
      .def("exporter", export_array<nb::array_api>, nb::sig("def exporter(self) -> typing.Any"))
      .def("torch_capsule", [](const Tensor& self, cuda::Stream consumer) {
        // torch has neither read-only tensors nor negative strides.
        const bool shareable =
            !self.read_only() && std::all_of(self.strides().begin(), self.strides().end(),
                                             [](int64_t stride) { return stride >= 0; });
        Tensor shared = self;
        if (!shareable) {
          const ReleaseGil released;  // On a full GPU it waits for a thread that needs the GIL.
          shared = copy_of(self);
        }
        if (shared.device() != kCpu) cuda::lend(shared, consumer);
        return export_as<>(shared);
      });
}

}  // namespace pyflame_vision::python
