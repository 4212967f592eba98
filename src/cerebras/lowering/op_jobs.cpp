#include "cerebras/lowering/op_jobs.h"

#include <cmath>

#include "cerebras/planning/planner.h"
#include "ops/detections.h"
#include "ops/grid_values.h"
#include "pyflame_vision/core/overloaded.h"

namespace pyflame_vision::cerebras {
namespace {

constexpr int64_t kBitsPerValue = 16;
constexpr int64_t kBand = 1024;

Job plan(const ops::GridSample& rule, const Tensor& input, const Tensor& grid, const Room& room,
         bool with_tables) {
  Job job = empty_job(room, with_tables);
  job.output_shape = rule.get_output_shape(input.shape(), grid.shape());
  ops::check_features("grid_sample", input.shape(), input.dtype());
  const Tensor points = ops::checked_grid(grid);
  const Dims& shape = job.output_shape;
  job.output = job.add({{shape[0] * shape[1], shape[2], shape[3]}});
  job.output_dtype = input.dtype();
  if (shape.product() == 0) return job;

  const int features = add_features(job, input);
  const graph::ImageSpec spec = graph::Graph(input).spec();
  for (int64_t n = 0; n < shape[0]; ++n)
    place({.from = {features, n * shape[1]},
           .input = spec,
           .steps = {step_of(rule.rule(), points.select(0, n), spec, job)},
           .to = {job.output, n * shape[1]}},
          room, job);
  return job;
}

/// Checked boxes, and which come first.
struct RankedBoxes {
  RankedBoxes(const ops::NMS& rule, const Tensor& given, const Tensor& scores)
      : detections("nms", given, scores),
        corners(ops::dense_as(detections.boxes, DType::float32)),
        threshold(ops::threshold_in<float>("nms", rule.iou_threshold)) {
    for (const ops::Keyed& item : detections.best_first()) order.push_back(item.index);
  }

  /// The first `rows` of `boxes` against all of them. Bits before the diagonal may be left 0.
  Job overlaps(const std::vector<int64_t>& boxes, int64_t rows, const Room& room,
               bool with_tables) const {
    constexpr int64_t kTileRows = 32, kTileColumns = 128, kValues = kTileColumns / kBitsPerValue;
    Job job = empty_job(room, with_tables);
    const int64_t count = std::ssize(boxes);
    const Extent bits{1, rows, divided_up(count, kBitsPerValue)};
    job.output_shape = {bits.height, bits.width};
    job.output = job.add({bits});
    if (count == 0) return job;

    Plane sorted{{1, count, 4}};
    for (const int64_t box : boxes)
      sorted.table.insert(sorted.table.end(), corners.data<float>() + 4 * box,
                          corners.data<float>() + 4 * box + 4);
    const View all{job.add(std::move(sorted))};
    const Extent tiles{1, divided_up(rows, kTileRows), divided_up(count, kTileColumns)};
    const std::vector<int64_t> tops = multiples(tiles.height, kTileRows);
    PassBuilder pass(job, tiles, /*trial=*/false);
    pass.upload(all, {1, kTileRows, 4}, {0, tops});
    const int64_t others =
        pass.upload(all, {1, kTileColumns, 4}, {0, multiples(tiles.width, kTileColumns), {}, true});
    pass.add({.kernel = Kernel::overlaps,
              .output = {1, kTileRows, kValues},
              .arguments = {kValues, threshold},
              .operand = others,
              .taps = kBitsPerValue});
    if (pass.bytes_needed() > room.budget.bytes)
      refuse_size("nms", pass.bytes_needed(), room.budget);
    pass.report().tile = {kTileRows, kTileColumns};
    pass.finish(
        1, {job.output}, {0, tops, multiples(tiles.width, kValues)}, {.extent = bits},
        [](const Tile& tile) { return (tile.column + 1) * kTileColumns > tile.row * kTileRows; });
    return job;
  }

  ops::Detections detections;
  Tensor corners;
  float threshold;
  std::vector<int64_t> order;
};

Job plan(const ops::NMS& rule, const Tensor& boxes, const Tensor& scores, const Room& room,
         bool with_tables) {
  const RankedBoxes ranked(rule, boxes, scores);
  const int64_t count = std::ssize(ranked.order);
  Job job = ranked.overlaps(ranked.order, with_tables ? count : std::min(count, kBand), room,
                            with_tables);
  job.order = ranked.order;
  return job;
}

Tensor repeated(std::initializer_list<float> row, const Dims& shape) {
  const Tensor values = ops::tensor_of(std::vector(row));
  Dims strides = Tensor::contiguous_strides(shape);
  for (int axis = 0; axis < shape.size(); ++axis)
    strides[axis] = axis + 1 == shape.size() && row.size() > 1 ? 1 : 0;
  return values.restrided(shape, strides);
}

}  // namespace

int add_features(Job& job, const Tensor& features) {
  const Dims& shape = features.shape();
  return job.add({{shape[0] * shape[1], shape[2], shape[3]}, 1, features});
}

Job plan(const Op& op, const Tensor& first, const Tensor& second, const Room& room,
         bool with_tables) {
  return std::visit([&](const auto& rule) { return plan(rule, first, second, room, with_tables); },
                    op);
}

Tensor typical_second(const Op& op, const Dims& first) {
  return std::visit(
      Overloaded{[&](const ops::GridSample&) {
                   ops::check_features("grid_sample", first);
                   const Tensor identity = ops::tensor_of(std::vector<float>{1, 0, 0, 0, 1, 0});
                   return ops::affine_grid(identity.restrided({first[0], 2, 3}, {0, 3, 1}), first);
                 },
                 [&](const ops::ROIAlign& rule) {
                   ops::check_features("roi_align", first);
                   const auto side = [&](int axis) {
                     return rule.spatial_scale == 0 ? 0.0 : first[axis] / rule.spatial_scale;
                   };
                   return repeated(
                       {0, 0, 0, static_cast<float>(side(3)), static_cast<float>(side(2))},
                       {std::min<int64_t>(first[0], 1), 5});
                 },
                 [&](const ops::NMS& rule) { return repeated({0}, rule.get_output_shape(first)); }},
      op);
}

Tensor suppress(const ops::NMS& rule, const Tensor& boxes, const Tensor& scores,
                const std::function<Tensor(const Planner&)>& play) {
  const RankedBoxes ranked(rule, boxes, scores);
  std::vector<int64_t> open = ranked.order, kept;
  do {
    const int64_t rows = std::min<int64_t>(kBand, std::ssize(open));
    const Tensor bits = play(
        [&](const Room& room) { return ranked.overlaps(open, rows, room, /*with_tables=*/true); });
    std::vector<uint16_t> dropped(bits.shape()[1]);
    std::vector<int64_t> rest;
    for (int64_t i = 0; i < std::ssize(open); ++i) {
      if ((dropped[i / kBitsPerValue] >> i % kBitsPerValue & 1) != 0) continue;
      (i < rows ? kept : rest).push_back(open[i]);
      for (size_t j = 0; i < rows && j < dropped.size(); ++j)
        dropped[j] |= static_cast<uint16_t>(bits.data<float>()[i * dropped.size() + j]);
    }
    open = std::move(rest);
  } while (!open.empty());
  return ops::tensor_of(kept);
}

}  // namespace pyflame_vision::cerebras
