#include "bindings.h"

namespace pyflame_vision::python {

void bind_errors(nb::module_& module);
void bind_settings(nb::module_& module);
void bind_tensor(nb::module_& module);
void bind_cuda(nb::module_& module);
void bind_random(nb::module_& module);
void bind_image(nb::module_& module);
void bind_pillow(nb::module_& module);
void bind_transforms(nb::module_& module);
void bind_color(nb::module_& module);
void bind_warps(nb::module_& module);
void bind_augments(nb::module_& module);
void bind_sample(nb::module_& module);
void bind_snapshot(nb::module_& module);
void bind_detection(nb::module_& module);
void bind_pipe(nb::module_& module);
void bind_json(nb::module_& module);
void bind_ops(nb::module_& module);
void bind_cerebras(nb::module_& module);
void bind_nn_values(nb::module_& module);
void bind_nn_modules(nb::module_& module);
void bind_utils(nb::module_& module);
void bind_io(nb::module_& module);
void bind_files(nb::module_& module);
void bind_batch(nb::module_& module);
void bind_branches(nb::module_& module);
void bind_weights(nb::module_& module);
void bind_csl(nb::module_& module);

}  // namespace pyflame_vision::python

NB_MODULE(_core, module) {
  using namespace pyflame_vision::python;
  module.doc() = "The native library. Private: use the pyflame_vision package.";
  nb::set_leak_warnings(false);  // Daemon threads may hold objects when Python exits.
  bind_errors(module);
  bind_settings(module);
  bind_tensor(module);
  bind_cuda(module);
  bind_random(module);
  bind_image(module);
  bind_pillow(module);
  bind_transforms(module);
  bind_color(module);
  bind_warps(module);
  bind_augments(module);
  bind_sample(module);
  bind_snapshot(module);
  bind_detection(module);
  bind_pipe(module);
  bind_json(module);
  bind_ops(module);
  bind_cerebras(module);
  bind_nn_values(module);
  bind_nn_modules(module);
  bind_utils(module);
  bind_io(module);
  bind_files(module);
  bind_batch(module);
  bind_branches(module);
  bind_weights(module);
  bind_csl(module);
}
