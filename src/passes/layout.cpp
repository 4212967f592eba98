#include "passes/plan.h"

namespace pyflame_vision::passes {
namespace {

RowOrder reversed(RowOrder order) {
  if (order == RowOrder::any) return order;
  return order == RowOrder::down ? RowOrder::up : RowOrder::down;
}

}  // namespace

void lay_out_rows(Plan& plan) {
  bool in_memory = !graph::is_encoded(*plan.source);
  RowOrder order = in_memory ? RowOrder::any : RowOrder::down;
  for (Stage& stage : plan.stages) {
    if (stage.read) {
      const graph::AxisMap& rows = stage.read->rows;
      const bool jumps = !rows.ascends() && !rows.descends();
      stage.buffers_input = (stage.read->transpose || jumps) && !in_memory;
      if (stage.buffers_input) order = RowOrder::any;
      if (!rows.ascends()) order = reversed(order);
    }
    stage.read_order = order;
    for (const graph::Filter& filter : stage.filters)
      if (filter.axis == graph::Axis::y && filter.entries.is_mirror()) order = reversed(order);
    if (stage.warp) order = RowOrder::any;
    stage.point_order = order;
    if (stage.reduce) order = RowOrder::any;
    in_memory = false;
  }
  plan.order = order;
}

}  // namespace pyflame_vision::passes
