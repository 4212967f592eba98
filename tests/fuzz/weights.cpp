// Safetensors, zip and pickle, and the renaming of other libraries' keys.

#include "pyflame_vision/models/weights.h"

#include "pyflame_vision/models/weight_files.h"
#include "targets.h"

namespace pyflame_vision::fuzz {

void weights(std::string input) {  // NOLINT(performance-unnecessary-value-param)
  const Tensor file = tensor_of(input);
  const nn::StateDict state = models::parse_weights({file.bytes(), input.size()}, "input");
  // A copy reads each element, so the sanitizer sees a view that leaves its storage.
  for (const auto& [key, tensor] : state) tensor.clone();
  models::with_torchvision_keys(state);
}

}  // namespace pyflame_vision::fuzz
