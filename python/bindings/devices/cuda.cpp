#include "pyflame_vision/cuda/cuda.h"

#include "casters.h"
#include "gil.h"
#include "pyflame_vision/backends/copies.h"

namespace pyflame_vision::python {

void bind_cuda(nb::module_& module) {
  const auto without_gil = nb::call_guard<ReleaseGil>();
  module.def("empty_on", empty_on, without_gil);
  module.def("moved_to", moved_to, without_gil);
  module.def("cuda_device_count", cuda::device_count, without_gil);
  module.def("cuda_synchronize", cuda::synchronize, without_gil);
  module.def("cuda_shut_down", cuda::shut_down, without_gil);
  module.def("cuda_compile", [](const std::string& source, const std::string& architecture) {
    std::string cubin;
    {
      const ReleaseGil released;
      cubin = cuda::compile(source, architecture);
    }
    return nb::bytes(cubin.data(), cubin.size());
  });
  module.def("cuda_kernels", cuda::kernel_sources);
  module.def("add_compiler_candidates", cuda::add_compiler_candidates);
  module.def("cuda_statistics", [] {
    const cuda::Statistics now = cuda::statistics();
    return std::tuple{now.compiled, now.read_from_disk, now.launches, now.bytes_in_use};
  });

  module.def("current_stream", cuda::current_stream);
  module.def("set_stream_provider", [](const nb::callable& provider) {
    cuda::set_stream_provider([held = shared_reference(provider)](Device device) {
      const AcquireGil gil;
      return nb::cast<cuda::Stream>(nb::handle(held.get())(device));
    });
  });
  module.def("set_memory_relief", [](const nb::callable& relieve) {
    cuda::set_memory_relief([held = shared_reference(relieve)] {
      const AcquireGil gil;
      nb::handle(held.get())();
    });
  });
  module.def("exchange_stream", cuda::exchange_stream, nb::arg("stream").none());

  module.def("lend", cuda::lend);
  module.def("keep_with", [](const Tensor& tensor, nb::handle object) {
    cuda::keep_with(tensor, shared_reference(object));
  });
  module.def("device_of_address", [](uintptr_t address) {
    return cuda::device_of_address(
        reinterpret_cast<void*>(address));  // NOLINT(performance-no-int-to-ptr)
  });
  module.def("share_gpu_address", [](uintptr_t address, DType dtype, const Dims& shape,
                                     const Dims& strides, bool read_only, nb::handle owner,
                                     Device device, std::optional<cuda::Stream> stream) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const Tensor view(reinterpret_cast<void*>(address), dtype, shape, strides,
                      shared_reference(owner), read_only);
    return cuda::adopt(view, device, stream);
  });
}

}  // namespace pyflame_vision::python
