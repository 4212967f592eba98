#include "arrays.h"

#include <nanobind/ndarray.h>

#include "casters.h"
#include "gil.h"
#include "pyflame_vision/backends/copies.h"
#include "pyflame_vision/core/error.h"

namespace pyflame_vision::python {
namespace {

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

template <class... Traits>
nb::object export_as(const Tensor& tensor, std::optional<cuda::Stream> consumer) {
  size_t shape[Dims::kMaxRank];
  std::copy(tensor.shape().begin(), tensor.shape().end(), shape);
  const auto loan = tensor.device() == kCpu ? tensor.owner() : cuda::start_loan(tensor, consumer);
  const nb::capsule owner(new std::shared_ptr<void>(loan), [](void* held) noexcept {
    delete static_cast<std::shared_ptr<void>*>(held);
  });
  return nb::cast(nb::ndarray<Traits...>(
      tensor.address(), tensor.ndim(), shape, owner, tensor.strides().begin(),
      to_dlpack(tensor.dtype()),
      tensor.device() == kCpu ? nb::device::cpu::value : nb::device::cuda::value,
      std::max(tensor.device(), 0)));
}

template <class Framework>
nb::object export_array(const Tensor& tensor, std::optional<cuda::Stream> consumer = {}) {
  return tensor.read_only() ? export_as<Framework, nb::ro>(tensor, consumer)
                            : export_as<Framework>(tensor, consumer);
}

}  // namespace

Tensor import_array(nb::handle source, bool on_gpu) {
  if (nb::ndarray<> array; nb::try_cast(source, array, false)) return share(array, false, on_gpu);
  if (nb::ndarray<nb::ro> array; nb::try_cast(source, array, false))
    return share(array, true, on_gpu);
  fail<TypeError>(
      "Tensor", "cannot share memory with this ", nb::inst_name(source).c_str(),
      "; it needs a numeric dtype in native byte order, and DLPack or the buffer protocol");
}

nb::object to_numpy(const Tensor& tensor) {
  tensor.bytes();  // Refuses a tensor on a GPU.
  return export_array<nb::numpy>(tensor);
}

nb::object to_exporter(const Tensor& tensor, std::optional<cuda::Stream> consumer) {
  return export_array<nb::array_api>(tensor, consumer);
}

nb::object to_torch_capsule(const Tensor& tensor, cuda::Stream consumer) {
  // torch has neither read-only tensors nor negative strides.
  const bool shareable =
      !tensor.read_only() && std::all_of(tensor.strides().begin(), tensor.strides().end(),
                                         [](int64_t stride) { return stride >= 0; });
  Tensor shared = tensor;
  if (!shareable) {
    const ReleaseGil released;  // On a full GPU it waits for a thread that needs the GIL.
    shared = copy_of(tensor);
  }
  return export_as<>(shared, consumer);
}

}  // namespace pyflame_vision::python
