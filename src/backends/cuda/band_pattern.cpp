#include "backends/cuda/band_pattern.h"

#include <algorithm>

namespace pyflame_vision::backends::cuda {
namespace {

int end_of(const graph::TapTable& table) { return table.first.back() + table.count.back(); }

/// It holds the original, so that no other table gets the address under which it is cached.
struct MirroredTable : graph::TapTable {
  explicit MirroredTable(const SharedTaps& table) : TapTable(*table), original(table) {
    for (int64_t i = 0, from = size() - 1; from >= 0; ++i, --from) {
      count[i] = table->count[from];
      first[i] = end_of(*table) - table->first[from] - count[i];
      const auto given = table->fixed_weights.begin() + from * stride;
      const auto row = fixed_weights.begin() + i * stride;
      std::fill(std::reverse_copy(given, given + count[i], row), row + stride, 0);
    }
  }

  SharedTaps original;
};

/// Filtering mirrored bytes is mirroring what this table makes, as integer sums have no order.
SharedTaps mirror_of(const SharedTaps& table) {
  const auto address = reinterpret_cast<uintptr_t>(table.get());
  return graph::PlanCache::get<MirroredTable>(graph::CacheKey("mirror").add(address),
                                              [&] { return MirroredTable(table); });
}

bool follow(BandAxis& axis, const graph::AxisMap& map) {
  axis.start += axis.step * map[0];
  axis.step *= map.is_range() ? 1 : -1;
  axis.size = map.size();
  return map.is_range() || map.is_mirror();
}

bool extend(BandPattern& pattern, const graph::Remap& remap) {
  return !remap.transpose && follow(pattern.rows, remap.rows) &&
         follow(pattern.columns, remap.columns);
}

bool extend(BandPattern& pattern, const graph::Filter& filter, MirroredTaps& mirrored) {
  const bool is_across = filter.axis == graph::Axis::x;
  BandAxis& axis = is_across ? pattern.columns : pattern.rows;
  if (axis.table != nullptr || pattern.point_count != 0 || !filter.table->is_fixed() ||
      filter.table->uniform)
    return false;
  pattern.rows_first = is_across && pattern.rows.table != nullptr;
  pattern.has_wide_weights |= filter.table->summation == graph::Summation::fixed32;
  if (const graph::TapTable& table = *filter.table; axis.step == 1)
    axis = {.size = 0, .table = &filter.table, .offset = axis.start - filter.origin};
  else
    axis = {.size = 0,
            .start = table.size() - 1,
            .step = -1,
            .table = &mirrored.emplace_front(mirror_of(filter.table)),
            .offset = axis.start + filter.origin - (end_of(table) - 1)};
  return follow(axis, filter.entries);
}

bool extend(BandPattern& pattern, const graph::Point& point) {
  if (!point.is_per_channel() || pattern.point_count == BandPattern::kMostPoints) return false;
  pattern.all_points[pattern.point_count++] = &point;
  return true;
}

bool extend(BandPattern&, const graph::Warp&) { return false; }
bool extend(BandPattern&, const graph::Reduce&) { return false; }

}  // namespace

graph::Interval BandAxis::required() const {
  const int last = start + step * (size - 1);
  const int low = std::min(start, last), high = std::max(start, last);
  if (table == nullptr) return {low, high + 1};
  const graph::TapTable& taps = **table;
  return {offset + taps.first[low], offset + taps.first[high] + taps.count[high]};
}

std::optional<BandPattern> BandPattern::of(const graph::Graph& graph, MirroredTaps& mirrored) {
  const graph::ImageSpec& source = graph.source_spec();
  if (source.dtype != DType::uint8 || size_of(graph.spec().dtype) > 4) return std::nullopt;
  BandPattern pattern{{source.size.width}, {source.size.height}};
  const auto extend_by = [&]<class Kind>(const Kind& node) {
    if constexpr (std::is_same_v<Kind, graph::Filter>)
      return extend(pattern, node, mirrored);
    else
      return extend(pattern, node);
  };
  for (const graph::Node& node : graph.nodes())
    if (!std::visit(extend_by, node)) return std::nullopt;
  // Only Pillow takes the rows first, so only its variant of the kernel can.
  pattern.has_wide_weights |= pattern.rows_first;
  return pattern;
}

Rect BandPattern::required() const {
  const graph::Interval across = columns.required(), down = rows.required();
  return {down.begin, across.begin, down.size(), across.size()};
}

}  // namespace pyflame_vision::backends::cuda
