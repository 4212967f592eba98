#include <algorithm>

#include "passes/plan.h"

namespace pyflame_vision::passes {
namespace {

using graph::Axis;
using graph::AxisMap;
using graph::Filter;
using graph::Remap;

bool only_turns(const Remap& remap, Size input) {
  const auto reorders = [](const AxisMap& map, int side) {
    return map.size() == side && (map.is_range() || map.is_mirror());
  };
  return reorders(remap.rows, remap.transpose ? input.width : input.height) &&
         reorders(remap.columns, remap.transpose ? input.height : input.width);
}

/// Gives the mirrored outputs from the mirrored input. Whole numbers add up alike in any order.
Filter mirrored(const Filter& filter, int input) {
  const int outputs = filter.entries.size();
  graph::TapTable table;
  table.name = filter.table->name;
  table.summation = filter.table->summation;
  table.stride = filter.table->stride;
  table.shift = filter.table->shift;
  table.fixed_weights.resize(size_t{1} * outputs * table.stride);
  for (int i = 0; i < outputs; ++i) {
    const int from = outputs - 1 - i;
    const int count = filter.count(from);
    table.first.push_back(input - filter.first(from) - count);
    table.count.push_back(count);
    std::reverse_copy(filter.fixed_weights(from), filter.fixed_weights(from) + count,
                      &table.fixed_weights[size_t{1} * i * table.stride]);
  }
  return {filter.axis, std::make_shared<const graph::TapTable>(std::move(table))};
}

/// Changes both, so that the filter can come first.
void swap_order(Remap& turn, Filter& filter) {
  AxisMap& map = filter.axis == Axis::x ? turn.columns : turn.rows;
  const int outputs = filter.entries.size();
  if (map.is_mirror()) filter = mirrored(filter, map.size());
  map = map.is_mirror() ? AxisMap::mirror(outputs) : AxisMap::identity(outputs);
  if (turn.transpose) filter.axis = filter.axis == Axis::x ? Axis::y : Axis::x;
}

}  // namespace

bool delay_turns(std::vector<graph::Node>& nodes, const graph::ImageSpec& input) {
  bool has_moved = false;
  graph::ImageSpec spec = input;
  for (size_t i = 0; i + 1 < nodes.size(); ++i) {
    auto* turn = std::get_if<Remap>(&nodes[i]);
    auto* filter = std::get_if<Filter>(&nodes[i + 1]);
    if (turn != nullptr && filter != nullptr && only_turns(*turn, spec.size) &&
        filter->table->is_fixed() && !filter->entries.is_mirror()) {
      const int side = (filter->axis == Axis::x ? turn->columns : turn->rows).size();
      // A mirror alone is so cheap that a new table pays only for a far smaller result.
      if (filter->entries.size() * (turn->transpose ? 1 : 4) < side) {
        swap_order(*turn, *filter);
        Remap later = std::move(*turn);
        nodes[i] = std::move(*filter);
        nodes[i + 1] = std::move(later);
        has_moved = true;
      }
    }
    spec = graph::output_of(nodes[i], spec);
  }
  return has_moved;
}

}  // namespace pyflame_vision::passes
