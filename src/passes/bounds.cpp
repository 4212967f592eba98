#include "passes/plan.h"
#include "pyflame_vision/core/limits.h"

namespace pyflame_vision::passes {

Rect infer_bounds(std::vector<graph::Node>& nodes, Size output) {
  Rect wanted = Rect::covering(output);
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    if (wanted.height > 0 && wanted.width > 0)
      check_image_size("graph", wanted.height, wanted.width);
    std::visit(
        [&](auto& kind) {
          const Rect needed = kind.required(wanted);
          kind = kind.narrowed(wanted);
          wanted = needed;
        },
        *node);
  }
  return wanted;
}

}  // namespace pyflame_vision::passes
