#include <sys/mman.h>
#include <unistd.h>

#include "casters.h"
#include "gil.h"
#include "pyflame_vision/runtime/evaluate.h"

namespace pyflame_vision::python {
namespace {

// One call maps fresh pages in half the time that a fault for each takes.
void map_pages([[maybe_unused]] const Tensor& dense) {
#ifdef __linux__
  constexpr int kPopulateWrite = 23;  // MADV_POPULATE_WRITE, which glibc 2.28 does not name.
  constexpr size_t kFewestBytes = 256 << 10;
  const size_t page = getpagesize();
  void* start = dense.bytes();
  size_t bytes = dense.end() - dense.begin();
  if (bytes < kFewestBytes || std::align(page, page, start, bytes) == nullptr) return;
  bytes -= bytes % page;
  unsigned char is_mapped = 0;
  mincore(static_cast<std::byte*>(start) + bytes - page, page, &is_mapped);
  if (is_mapped % 2 == 0) madvise(start, bytes, kPopulateWrite);
#endif
}

}  // namespace

void bind_image(nb::module_& module) {
  nb::enum_<Kind>(module, "Kind")
      .value("TENSOR", Kind::tensor)
      .value("ARRAY", Kind::array)
      .value("PICTURE", Kind::picture)
      .value("FILE", Kind::file)
      .value("IMAGE", Kind::image)
      .value("VIDEO", Kind::video)
      .value("MASK", Kind::mask)
      .value("BOXES", Kind::boxes)
      .value("POINTS", Kind::points);

  const auto without_gil = nb::call_guard<ReleaseGil>();
  nb::class_<Image>(module, "Image")
      .def(nb::init<const Tensor&, Kind>())
      .def(nb::init<const Tensor&, Kind, std::string>())
      .def_ro("kind", &Image::kind, nb::rv_policy::copy)
      .def_ro("mode", &Image::mode)
      .def_prop_ro("shape", &Image::shape)
      .def_prop_ro("size", [](const Image& self) { return without_patch_store(self).size(); })
      .def_prop_ro("channels",
                   [](const Image& self) { return without_patch_store(self).channels(); })
      .def_prop_ro("device", [](const Image& self) { return self.graph.device(); })
      .def_prop_ro("dtype", &Image::dtype)
      .def("as_kind",
           [](Image self, Kind kind) {
             self.kind = kind;
             self.has_channel_axis = true;
             return self;
           })
      .def("view", view_of)
      .def("explain", [](const Image& self) { return decode_path(explain(self)); })
      .def(
          "evaluate", [](const Image& self) { return evaluate(self); }, without_gil)
      .def(
          "evaluate_by_reference",
          [](const Image& self) { return evaluate(self, Backend::reference); }, without_gil)
      .def(
          "evaluate_into", [](const Image& self, const Tensor& out) { evaluate_into(self, out); },
          without_gil)
      .def(
          "evaluate_into_new",
          [](const Image& self, const Tensor& out) {
            map_pages(out);
            evaluate_into(self, out);
          },
          without_gil);
}

}  // namespace pyflame_vision::python
