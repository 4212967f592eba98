#include "backends/cpu/block_moves.h"

#include <cstring>
#include <vector>

#include "backends/cpu/kernels/kernels.h"

namespace pyflame_vision::backends::cpu {
namespace {

using graph::AxisMap;

// With more, as in a nearest resize, a gather is faster.
constexpr size_t kMostRuns = 12;

const graph::Remap* only_remap(const passes::Plan& plan) {
  if (plan.stages.size() != 1) return nullptr;
  const passes::Stage& stage = plan.stages[0];
  const bool computes =
      !stage.filters.empty() || stage.warp || !stage.points.empty() || stage.reduce;
  return computes || !stage.read || stage.read->transpose ? nullptr : &*stage.read;
}

/// Empty if there are too many.
std::vector<ColumnRun> runs_of(const AxisMap& map, bool may_mirror) {
  std::vector<ColumnRun> runs;
  runs.reserve(kMostRuns);
  for (int x = 0; x < map.size(); x += runs.back().size) {
    if (runs.size() == kMostRuns) return {};
    if (map[x] == AxisMap::kFill)
      runs.push_back({ColumnRun::Kind::fill, 0, map.run_length(x, 0)});
    else if (const int back = may_mirror ? map.run_length(x, -1) : 1; back > 1)
      runs.push_back({ColumnRun::Kind::mirror, map[x] - back + 1, back});
    else
      runs.push_back({ColumnRun::Kind::copy, map[x], map.run_length(x, 1)});
  }
  return runs;
}

void repeat_values(std::span<const double> values, DType dtype, std::span<std::byte> row) {
  size_t done = 0;
  for (const double value : values) {
    store_value(value, dtype, &row[done]);
    done += size_of(dtype);
  }
  for (; done < row.size(); done *= 2)
    std::memcpy(&row[done], row.data(), std::min(done, row.size() - done));
}

}  // namespace

bool try_block_moves(const passes::Plan& plan, int64_t index, graph::Interval wanted,
                     const Tensor& out) {
  const graph::Remap* remap = only_remap(plan);
  const auto* batch = std::get_if<Tensor>(plan.source);
  if (remap == nullptr || batch == nullptr || out.ndim() != 3) return false;
  const Tensor image = batch->select_flat(batch->ndim() - 3, index);
  const Row from = Row::first_of(image).below(plan.region.top).from_column(plan.region.left);
  const Row to = Row::first_of(out);
  const ImageSpec& spec = plan.output;
  const bool planar = from.is_planar(spec) && to.is_planar(spec);
  if (!planar && !(from.is_interleaved(spec) && to.is_interleaved(spec))) return false;
  const auto pixel_bytes = static_cast<int>(to.pixel_stride);
  const std::vector<ColumnRun> runs = runs_of(remap->columns, pixel_bytes <= 4);
  if (runs.empty()) return false;

  const int together = planar ? 1 : spec.channels;
  std::vector<std::byte> fill(remap->fill.empty() ? 0 : spec.size.width * to.pixel_stride);
  for (int c = 0; c < spec.channels; c += together) {
    if (!fill.empty()) repeat_values(std::span(remap->fill).subspan(c, together), spec.dtype, fill);
    layout_kernels()->move({from.channel(c), from.row_stride, to.channel(c), to.row_stride,
                            pixel_bytes, spec.size.width, fill.data()},
                           remap->rows, wanted, runs);
  }
  return true;
}

}  // namespace pyflame_vision::backends::cpu
