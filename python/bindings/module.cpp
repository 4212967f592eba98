#include "bindings.h"

NB_MODULE(_core, module) {
  using namespace pyflame_vision::python;
  module.doc() = "The native library. Private: use the pyflame_vision package.";
  nb::set_leak_warnings(false);  // Daemon threads may hold objects when Python exits.
  bind_errors(module);
  bind_settings(module);
  bind_tensor(module);
  bind_random(module);
  bind_image(module);
  bind_pillow(module);
  bind_transforms(module);
  bind_io(module);
  bind_data(module);
}
