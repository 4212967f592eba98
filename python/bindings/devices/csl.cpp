// The CSL interpreter, for the stand-in SDK.

#include <nanobind/ndarray.h>

#include "casters.h"
#include "gil.h"
#include "pyflame_vision/csl/interpreter.h"

namespace pyflame_vision::python {
namespace {

template <class Word>
using HostWords = nb::ndarray<Word, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using PeRegion = std::array<int, 4>;
using FabricPair = std::pair<int, int>;

csl::Region as_pe_region(PeRegion r) { return {r[0], r[1], r[2], r[3]}; }

void bind_csl_executable(nb::module_& module) {
  using csl::Executable;
  nb::class_<Executable>(module, "CslExecutable")
      .def_prop_ro("data_bytes", &Executable::data_bytes)
      .def_prop_ro("names", &Executable::names)
      .def_prop_ro("forms",
                   [](const Executable& self) {
                     return std::vector<std::string>(self.forms().begin(), self.forms().end());
                   })
      .def_prop_ro("files", [](const Executable& self) {
        std::vector<Path> files;
        for (std::string& name : self.files()) files.push_back({std::move(name)});
        return files;
      });
  module.def(
      "compile_csl",
      [](const Path& layout, const std::string& arch, FabricPair fabric, FabricPair offsets,
         const std::map<std::string, int64_t>& params) {
        return Executable({layout.bytes, arch, fabric.first, fabric.second, offsets.first,
                           offsets.second, params});
      },
      nb::call_guard<ReleaseGil>());
}

}  // namespace

void bind_csl(nb::module_& module) {
  using csl::Machine;
  bind_csl_executable(module);
  const auto without_gil = nb::call_guard<ReleaseGil>();
  nb::class_<Machine>(module, "CslMachine")
      .def("copy_in",
           [](Machine& self, const std::string& name, PeRegion region,
              const HostWords<const uint32_t>& words, int bits) {
             const ReleaseGil released;
             self.copy_in(name, as_pe_region(region), {words.data(), words.size()}, bits);
           })
      .def("copy_out",
           [](Machine& self, const std::string& name, PeRegion region,
              const HostWords<uint32_t>& words, int bits) {
             const ReleaseGil released;
             self.copy_out(name, as_pe_region(region), {words.data(), words.size()}, bits);
           })
      .def("launch", &Machine::launch, without_gil)
      .def("stop", &Machine::stop, without_gil)
      .def(
          "counters",
          [](const Machine& self) {
            const csl::Counters most = self.counters();
            return std::array{most.scalar_operations_per_pe, most.vector_operations_per_pe,
                              most.vector_starts_per_pe, most.wavelets_per_link};
          },
          without_gil);
  module.def(
      "start_csl",
      [](const csl::Executable& executable, uint64_t seed, bool starve,
         std::optional<int64_t> step_limit) {
        return Machine(executable, {seed, starve, step_limit.value_or(csl::Schedule{}.step_limit)});
      },
      nb::arg("executable"), nb::arg("seed"), nb::arg("starve"), nb::arg("step_limit") = nb::none(),
      without_gil);
}

}  // namespace pyflame_vision::python
