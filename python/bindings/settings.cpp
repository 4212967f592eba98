#include "bindings.h"
#include "pyflame_vision/core/limits.h"
#include "pyflame_vision/core/threads.h"
#include "pyflame_vision/graph/plan_cache.h"
#include "pyflame_vision/io/build.h"
#include "pyflame_vision/runtime/evaluate.h"

namespace pyflame_vision::python {

void bind_settings(nb::module_& module) {
  nb::class_<Limit>(module, "Limit")
      .def_prop_rw("value", &Limit::get, &Limit::set)
      .def("check", &Limit::check);
  module.def(
      "limits",
      [] {
        std::map<std::string, Limit*> by_name;
        limits().for_each([&](Limit& limit) { by_name[limit.name()] = &limit; });
        return by_name;
      },
      nb::rv_policy::reference);

  module.def("set_num_threads", set_num_threads);
  module.def("get_num_threads", get_num_threads);
  module.def("set_thread_serial", set_thread_serial);
  module.def("vector_targets", vector_targets);
  module.def("use_vector_target", use_vector_target);

  nb::class_<io::BuildFacts>(module, "BuildFacts")
      .def_ro("compiler", &io::BuildFacts::compiler)
      .def_ro("is_optimised", &io::BuildFacts::is_optimised)
      .def_ro("libjpeg_has_simd", &io::BuildFacts::libjpeg_has_simd)
      .def_ro("libraries", &io::BuildFacts::libraries);
  module.def("build_facts", io::build_facts);

  module.def("clear_plan_cache", graph::PlanCache::clear);
  module.def("plan_cache_info", [] {
    const graph::PlanCacheInfo info = graph::PlanCache::info();
    return std::tuple{info.hits, info.misses, info.entries, info.bytes};
  });
}

}  // namespace pyflame_vision::python
