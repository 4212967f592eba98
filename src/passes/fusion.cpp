#include <algorithm>

#include "passes/plan.h"
#include "pyflame_vision/core/overloaded.h"

namespace pyflame_vision::passes {

std::vector<Stage> fuse(std::vector<graph::Node> nodes, const graph::ImageSpec& input) {
  std::vector<Stage> stages;
  graph::ImageSpec spec = input;
  const auto stage_where = [&](auto has_room) -> Stage& {
    const bool joins = !stages.empty() && !stages.back().reduce && has_room(stages.back());
    return joins ? stages.back() : stages.emplace_back(Stage{spec});
  };
  const auto always = [](const Stage&) { return true; };
  const auto never = [](const Stage&) { return false; };
  const auto only_reads = [](const Stage& last) {
    return last.points.empty() && !last.warp && last.filters.empty();
  };
  const auto lacks_filter = [](graph::Axis axis) {
    return [axis](const Stage& last) {
      return last.points.empty() && !last.warp &&
             std::none_of(last.filters.begin(), last.filters.end(),
                          [&](const auto& other) { return other.axis == axis; });
    };
  };
  for (graph::Node& node : nodes) {
    const graph::ImageSpec next = graph::output_of(node, spec);
    std::visit(
        Overloaded{
            [&](graph::Remap& remap) { stage_where(never).read = std::move(remap); },
            [&](graph::Filter& filter) {
              stage_where(lacks_filter(filter.axis)).filters.push_back(filter);
            },
            [&](graph::Warp& warp) { stage_where(only_reads).warp = std::move(warp); },
            [&](graph::Point& point) { stage_where(always).points.push_back(std::move(point)); },
            [&](graph::Reduce& reduce) { stage_where(always).reduce = reduce; }},
        node);
    spec = next;
  }
  return stages;
}

}  // namespace pyflame_vision::passes
