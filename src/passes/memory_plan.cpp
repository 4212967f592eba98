#include <algorithm>

#include "passes/plan.h"

namespace pyflame_vision::passes {
namespace {

int64_t row_bytes(const graph::ImageSpec& spec) {
  return int64_t{spec.channels} * spec.size.width * size_of(spec.dtype);
}

}  // namespace

void plan_memory(Plan& plan) {
  for (Stage& stage : plan.stages) {
    graph::ImageSpec spec = stage.input;
    if (stage.buffers_input) plan.held_bytes += row_bytes(spec) * spec.size.height;
    if (stage.read) spec = stage.read->output(spec);
    if (stage.warp) plan.held_bytes += row_bytes(spec) * spec.size.height;
    for (const graph::Filter& filter : stage.filters) {
      if (filter.axis == graph::Axis::y) {
        stage.ring_rows = std::min(filter.table->stride, spec.size.height);
        plan.held_bytes += row_bytes(spec) * stage.ring_rows;
      }
      spec = filter.output(spec);
    }
  }
}

}  // namespace pyflame_vision::passes
