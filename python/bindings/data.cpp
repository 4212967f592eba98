#include "borrowed_random.h"
#include "gil.h"
#include "pyflame_vision/data/batch.h"
#include "pyflame_vision/data/folder.h"
#include "read_options.h"

namespace pyflame_vision::python {
namespace {

std::vector<Path> as_paths(std::vector<std::string> names) {
  std::vector<Path> paths;
  paths.reserve(names.size());
  for (std::string& name : names) paths.push_back({std::move(name)});
  return paths;
}

std::vector<std::string> as_strings(const std::vector<Path>& paths) {
  std::vector<std::string> names;
  names.reserve(paths.size());
  for (const Path& path : paths) names.push_back(path.bytes);
  return names;
}

data::BatchJob job_for(const transforms::Transform& transform, nb::handle fallback) {
  return {transform, read_options(io::ImageReadMode::rgb, false, fallback)};
}

}  // namespace

void bind_data(nb::module_& module) {
  const auto without_gil = nb::call_guard<ReleaseGil>();
  module.attr("ORDER_POSITION") = data::kOrderPosition;
  module.def("image_extensions", data::image_extensions);
  module.def(
      "list_classes", [](const Path& root) { return as_paths(data::list_classes(root.bytes)); },
      without_gil);
  module.def(
      "list_files",
      [](const Path& folder, const std::optional<std::vector<std::string>>& extensions) {
        return as_paths(data::list_files(folder.bytes, extensions ? &*extensions : nullptr));
      },
      nb::arg("folder"), nb::arg("extensions").none(), without_gil);

  nb::class_<data::Batch::Entry>(module, "BatchEntry")
      .def_ro("pixels", &data::Batch::Entry::pixels, nb::rv_policy::copy)
      .def_ro("kind", &data::Batch::Entry::kind, nb::rv_policy::copy)
      .def_ro("mode", &data::Batch::Entry::mode);
  nb::class_<data::Batch>(module, "Batch")
      .def_ro("stacked", &data::Batch::stacked, nb::rv_policy::copy)
      .def_ro("samples", &data::Batch::samples, nb::rv_policy::copy);

  module.def(
      "load_keyed_batch",
      [](const std::vector<Path>& paths, const transforms::Transform& transform,
         const Fallback& fallback, uint64_t seed, uint64_t epoch, uint64_t position) {
        return job_for(transform, fallback)
            .run(as_strings(paths), data::BatchKey{seed, epoch, position});
      },
      without_gil);
  module.def(
      "load_batch",
      [](const std::vector<Path>& paths, const transforms::Transform& transform,
         const Fallback& fallback, nb::handle source) {
        return job_for(transform, fallback).run(as_strings(paths), [&](const auto& draw) {
          const AcquireGil gil;
          with_random(source, draw);
        });
      },
      without_gil);
}

}  // namespace pyflame_vision::python
