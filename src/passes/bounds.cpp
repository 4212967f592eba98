#include "passes/plan.h"

namespace pyflame_vision::passes {

Rect infer_bounds(std::vector<graph::Node>& nodes, Size output) {
  Rect wanted = Rect::covering(output);
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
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
