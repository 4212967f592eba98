#include "pyflame_vision/cerebras/cerebras.h"

#include <nanobind/stl/variant.h>

#include "casters.h"
#include "gil.h"
#include "pyflame_vision/core/error.h"

namespace pyflame_vision::python {
namespace {

nb::dict fields_of(const cerebras::PassReport& pass) {
  nb::dict fields;
  fields["steps"] = nb::tuple(nb::cast(pass.steps));
  fields["image"] = pass.image;
  fields["tile"] = pass.tile;
  fields["tiles"] = pass.tiles;
  fields["tile_channels"] = pass.tile_channels;
  fields["slabs"] = pass.slabs;
  fields["window"] = pass.window;
  fields["halo"] = pass.halo;
  fields["rounds"] = pass.rounds;
  fields["bytes_per_pe"] = pass.bytes_per_pe;
  fields["uploaded_bytes"] = pass.uploaded_bytes;
  fields["downloaded_bytes"] = pass.downloaded_bytes;
  fields["wavelets_per_link"] = pass.wavelets_per_link;
  fields["operations_per_pe"] = pass.operations_per_pe;
  fields["scalar_operations_per_pe"] = pass.scalar_operations_per_pe;
  fields["vector_operations_per_pe"] = pass.vector_operations_per_pe;
  fields["vector_starts_per_pe"] = pass.vector_starts_per_pe;
  return fields;
}

nb::dict fields_of(const cerebras::Report& report) {
  nb::list passes;
  for (const cerebras::PassReport& pass : report.passes) passes.append(fields_of(pass));
  nb::dict fields;
  fields["arch"] = report.arch;
  fields["grid"] = report.grid;
  fields["rectangle"] = report.rectangle;
  fields["images"] = report.images;
  fields["reserved_bytes"] = report.reserved_bytes;
  fields["passes"] = passes;
  fields["bytes_per_pe"] = report.bytes_per_pe();
  fields["uploaded_bytes"] = report.uploaded_bytes();
  fields["downloaded_bytes"] = report.downloaded_bytes();
  fields["wavelets_per_link"] = report.wavelets_per_link();
  fields["operations_per_pe"] = report.operations_per_pe();
  fields["scalar_operations_per_pe"] = report.scalar_operations_per_pe();
  fields["vector_operations_per_pe"] = report.vector_operations_per_pe();
  fields["vector_starts_per_pe"] = report.vector_starts_per_pe();
  fields["estimated_cycles_per_pe"] = report.estimated_cycles_per_pe();
  fields["estimated_code_bytes"] = report.estimated_code_bytes;
  fields["estimated_images_at_once"] = report.estimated_images_at_once();
  fields["estimated_images_per_second"] = report.estimated_images_per_second();
  fields["_text"] = concat(report);
  return fields;
}

std::map<std::string, int64_t> fields_of(const csl::Counters& counters) {
  return {{"operations_per_pe", counters.operations_per_pe},
          {"wavelets_per_link", counters.wavelets_per_link},
          {"scalar_operations_per_pe", counters.scalar_operations_per_pe},
          {"vector_operations_per_pe", counters.vector_operations_per_pe},
          {"vector_starts_per_pe", counters.vector_starts_per_pe}};
}

void raise_if_interrupted() {
  const AcquireGil gil;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

}  // namespace

void bind_cerebras(nb::module_& module) {
  using namespace cerebras;
  const auto without_gil = nb::call_guard<ReleaseGil>();
  nb::enum_<Executor>(module, "WaferExecutor")
      .value("auto", Executor::automatic)
      .value("interpreter", Executor::interpreter)
      .value("sdk", Executor::sdk);
  nb::class_<Options>(module, "WaferOptions")
      .def(
          "__init__",
          [](Options* self, std::string_view arch, std::optional<Size> grid,
             std::optional<Size> fabric, int64_t memory, bool halo_exchange,
             std::optional<bool> picture) {
            new (self) Options{arch_named(arch), grid, fabric, memory, halo_exchange, picture};
          },
          nb::arg("arch"), nb::arg("grid").none(), nb::arg("fabric").none(), nb::arg("memory"),
          nb::arg("halo_exchange"), nb::arg("picture").none());
  nb::class_<RunOptions>(module, "WaferRunOptions")
      .def("__init__", [](RunOptions* self, Executor executor, uint64_t seed, bool starve) {
        new (self) RunOptions{executor, {seed, starve}, raise_if_interrupted};
      });
  nb::class_<Report>(module, "WaferReport").def("fields", [](const Report& self) {
    return fields_of(self);
  });
  nb::class_<Result>(module, "WaferResult")
      .def_ro("values", &Result::values, nb::rv_policy::copy)
      .def_ro("executor", &Result::executor, nb::rv_policy::copy)
      .def_ro("report", &Result::report)
      .def_prop_ro("counters", [](const Result& self) {
        return self.counters ? std::optional(fields_of(*self.counters)) : std::nullopt;
      });
  nb::class_<Program>(module, "WaferProgram")
      .def_prop_ro("report", &Program::report)
      .def("sources", &Program::sources)
      .def(
          "save",
          [](const Program& self, const Path& folder, uint64_t seed) {
            self.save(folder.bytes, seed);
          },
          without_gil)
      .def(
          "save_call",
          [](const Program& self, const Path& folder, const Tensor& first, const Tensor& second) {
            self.save(folder.bytes, first, second);
          },
          without_gil)
      .def("run_drawn", &Program::run_drawn, without_gil)
      .def("run_call",
           nb::overload_cast<const Tensor&, const Tensor&, const RunOptions&>(&Program::run,
                                                                              nb::const_),
           without_gil);

  module.def("compile_for_wafer",
             nb::overload_cast<const transforms::Transform&, const Dims&, const Options&, DType>(
                 cerebras::compile),
             without_gil);
  module.def(
      "compile_op_for_wafer",
      [](const Op& op, const Dims& shape, const Options& options) {
        return cerebras::compile(op, shape, options);
      },
      without_gil);
  module.def("optimal_layout", optimal_layout, without_gil);
  module.def("wafer_compilations", compilations);
  module.def("cslc_path", [] {
    const auto path = sdk_path();
    return path ? std::optional(Path{*path}) : std::nullopt;
  });
}

}  // namespace pyflame_vision::python
