#include <algorithm>

#include "passes/plan.h"
#include "pyflame_vision/core/overloaded.h"

namespace pyflame_vision::passes {

std::vector<Stage> fuse(std::vector<graph::Node> nodes, const graph::ImageSpec& input) {
  std::vector<Stage> stages;
  graph::ImageSpec spec = input;
  const auto stage = [&](bool joins_last) -> Stage& {
    return joins_last ? stages.back() : stages.emplace_back(Stage{spec});
  };
  const auto takes_filter = [](const Stage& last, graph::Axis axis) {
    return last.points.empty() &&
           std::none_of(last.filters.begin(), last.filters.end(),
                        [&](const auto& other) { return other.axis == axis; });
  };
  for (graph::Node& node : nodes) {
    const graph::ImageSpec next = graph::output_of(node, spec);
    std::visit(Overloaded{[&](graph::Remap& remap) { stage(false).read = std::move(remap); },
                          [&](graph::Filter& filter) {
                            const bool joins =
                                !stages.empty() && takes_filter(stages.back(), filter.axis);
                            stage(joins).filters.push_back(std::move(filter));
                          },
                          [&](graph::Point& point) {
                            stage(!stages.empty()).points.push_back(std::move(point));
                          }},
               node);
    spec = next;
  }
  return stages;
}

}  // namespace pyflame_vision::passes
