#include "bind_step.h"
#include "borrowed_random.h"
#include "gil.h"
#include "pyflame_vision/transforms.h"
#include "pyflame_vision/transforms/per_sample.h"

namespace pyflame_vision::python {

void bind_augments(nb::module_& module) {
  using namespace transforms;
  nb::enum_<AutoAugmentPolicy>(module, "Policy")
      .value("IMAGENET", AutoAugmentPolicy::imagenet)
      .value("CIFAR10", AutoAugmentPolicy::cifar10)
      .value("SVHN", AutoAugmentPolicy::svhn);
  bind_steps(module, std::type_identity<AugmentSteps>());

  module.attr("SUB_POLICIES") = AutoAugmentPair::kCount;

  module.def("apply_per_sample", [](const Transform& step, const Image& batch, nb::handle source) {
    const auto samples =
        drawn_from(source, [&](Random& random) { return apply_per_sample(step, batch, random); });
    const ReleaseGil released;
    return std::pair{evaluate_stacked(samples), samples.front().kind};
  });
}

}  // namespace pyflame_vision::python
