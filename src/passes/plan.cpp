#include "passes/plan.h"

namespace pyflame_vision::passes {

Plan make_plan(const graph::Graph& graph) {
  std::vector<graph::Node> nodes = graph.nodes();
  Plan plan;
  plan.source = &graph.source();
  plan.batch_axes = graph.batch_shape().size();
  plan.output = graph.spec();
  plan.region = infer_bounds(nodes, plan.output.size);
  plan.input = {graph.source_spec().channels, plan.region.size(), graph.source_spec().dtype};
  fold_remaps(nodes, plan.input);
  if (delay_turns(nodes, plan.input)) fold_remaps(nodes, plan.input);
  fold_points(nodes, plan.input);
  plan.stages = fuse(std::move(nodes), plan.input);
  lay_out_rows(plan);
  plan_memory(plan);
  return plan;
}

}  // namespace pyflame_vision::passes
