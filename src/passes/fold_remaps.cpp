#include "passes/plan.h"
#include "pyflame_vision/core/overloaded.h"

namespace pyflame_vision::passes {
namespace {

using graph::Axis;
using graph::AxisMap;
using graph::Filter;
using graph::Node;
using graph::Point;
using graph::Remap;

// Mirrors the outputs of the nearest earlier filter along `axis`, which changes no sum. False where
// a node on the way does not commute with the mirror.
bool mirror_upstream(std::vector<Node>& nodes, Axis axis) {
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    if (auto* filter = std::get_if<Filter>(&*node); filter && filter->axis == axis) {
      filter->entries = filter->entries.then(AxisMap::mirror(filter->entries.size()));
      return true;
    }
    const bool commutes = std::visit(
        Overloaded{[](const Remap&) { return false; }, [](const Filter&) { return true; },
                   [](const graph::Warp&) { return false; },
                   [](const Point& point) { return point.ignores_position(); },
                   [](const graph::Reduce&) { return false; }},
        *node);
    if (!commutes) break;
  }
  return false;
}

std::optional<Remap> merge(const Remap& first, const Remap& second) {
  if (first.has_fill() && second.has_fill() && first.fill != second.fill) return std::nullopt;
  const AxisMap& rows = second.transpose ? first.columns : first.rows;
  const AxisMap& columns = second.transpose ? first.rows : first.columns;
  return Remap{rows.then(second.rows), columns.then(second.columns),
               first.transpose != second.transpose, first.has_fill() ? first.fill : second.fill};
}

void absorb_mirrors(std::vector<Node>& earlier, Remap& remap) {
  if (remap.transpose) return;
  for (const Axis axis : {Axis::y, Axis::x}) {
    AxisMap& map = axis == Axis::y ? remap.rows : remap.columns;
    if (map.is_mirror() && mirror_upstream(earlier, axis)) map = AxisMap::identity(map.size());
  }
}

}  // namespace

void fold_remaps(std::vector<Node>& nodes, const graph::ImageSpec& input) {
  std::vector<Node> folded;
  folded.reserve(nodes.size());
  graph::ImageSpec spec = input;
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (auto* remap = std::get_if<Remap>(&nodes[i])) {
      auto* next = i + 1 < nodes.size() ? std::get_if<Remap>(&nodes[i + 1]) : nullptr;
      if (auto merged = next != nullptr ? merge(*remap, *next) : std::nullopt) {
        *next = std::move(*merged);
        continue;
      }
      // A mirror that skips part of its input is more than a reordering.
      if (Size{remap->rows.size(), remap->columns.size()} == spec.size)
        absorb_mirrors(folded, *remap);
      if (remap->is_identity(spec.size)) continue;
    }
    spec = graph::output_of(nodes[i], spec);
    folded.push_back(std::move(nodes[i]));
  }
  nodes = std::move(folded);
}

}  // namespace pyflame_vision::passes
