#include "transforms/geometry/merge_resamples.h"

#include <algorithm>
#include <climits>
#include <cmath>

#include "transforms/geometry/resize_taps.h"

namespace pyflame_vision::transforms {
namespace {

using graph::Axis;
using graph::AxisMap;
using graph::Filter;
using graph::Node;
using graph::Remap;
using graph::Warp;

AxisMap& map_along(Remap& remap, Axis axis) { return axis == Axis::x ? remap.columns : remap.rows; }

double weight_of(const Filter& filter, int i, int tap) {
  if (filter.table->dtype() == DType::float64) return filter.double_weights(i)[tap];
  return filter.table->is_fixed() ? std::ldexp(filter.fixed_weights(i)[tap], -filter.table->shift)
                                  : filter.weights(i)[tap];
}

// `between[p]` is the output of `first` that `second` sees at position p.
Filter product(const Filter& first, const AxisMap& between, const Filter& second) {
  const int outputs = second.entries.size();
  const bool mirrored =
      (first.entries.is_mirror() != between.is_mirror()) != second.entries.is_mirror();
  std::vector<TapWindow> windows(outputs);
  for (int i = 0; i < outputs; ++i) {
    TapWindow& window = windows[mirrored ? outputs - 1 - i : i];
    const int a = between[second.first(i)];
    const int b = between[second.first(i) + second.count(i) - 1];
    window.first = std::min(first.first(a), first.first(b));
    window.weights.resize(
        std::max(first.first(a) + first.count(a), first.first(b) + first.count(b)) - window.first);
    for (int j = 0; j < second.count(i); ++j) {
      const int middle = between[second.first(i) + j];
      for (int k = 0; k < first.count(middle); ++k)
        window.weights[first.first(middle) + k - window.first] +=
            weight_of(second, i, j) * weight_of(first, middle, k);
    }
  }
  Filter merged(second.axis, taps_from_windows("merged resizes", windows, second.table->summation));
  if (mirrored) merged.entries = AxisMap::mirror(outputs);
  return merged;
}

bool merge_filter(std::vector<Node>& nodes, size_t kept, const Filter& second) {
  if (second.table->uniform) return false;
  for (size_t at = nodes.size(); at-- > kept;) {
    if (auto* remap = std::get_if<Remap>(&nodes[at])) {
      const AxisMap& map = map_along(*remap, second.axis);
      if (remap->transpose || remap->has_fill() || !(map.is_range() || map.is_mirror()))
        return false;
      continue;
    }
    auto* first = std::get_if<Filter>(&nodes[at]);
    if (first == nullptr || first->table->uniform) return false;
    if (first->axis != second.axis) continue;
    AxisMap between = AxisMap::identity(first->entries.size());
    for (size_t later = at + 1; later < nodes.size(); ++later)
      if (auto* remap = std::get_if<Remap>(&nodes[later]))
        between = between.then(std::exchange(map_along(*remap, second.axis),
                                             AxisMap::identity(second.entries.size())));
    *first = product(*first, between, second);
    return true;
  }
  return false;
}

bool merge_warp(std::vector<Node>& nodes, size_t kept, const Warp& second) {
  auto* first = nodes.size() > kept ? std::get_if<Warp>(&nodes.back()) : nullptr;
  const auto is_affine = [](const Warp& warp) { return !warp.projective && !warp.displacement; };
  if (first == nullptr || !is_affine(*first) || !is_affine(second) || first->fill != second.fill)
    return false;
  const std::array a = first->to_source;
  const auto& b = second.to_source;
  Warp merged = second;
  merged.input = first->input;
  merged.sampling = std::max(first->sampling, second.sampling);
  for (const int row : {0, 3})
    for (int column = 0; column < 3; ++column)
      merged.to_source[row + column] =
          a[row] * b[column] + a[row + 1] * b[3 + column] + (column == 2 ? a[row + 2] : 0);
  *first = std::move(merged);
  return true;
}

}  // namespace

graph::Graph with_merged_resamples(const graph::Graph& graph, size_t kept, bool warps_too) {
  std::vector<Node> nodes;
  for (const Node& node : graph.nodes()) {
    const auto* filter = std::get_if<Filter>(&node);
    const auto* warp = warps_too ? std::get_if<Warp>(&node) : nullptr;
    if (!(filter && merge_filter(nodes, kept, *filter)) &&
        !(warp && merge_warp(nodes, kept, *warp)))
      nodes.push_back(node);
  }
  graph::Graph merged(graph.source());
  for (Node& node : nodes) merged.append(std::move(node));
  return merged;
}

}  // namespace pyflame_vision::transforms
