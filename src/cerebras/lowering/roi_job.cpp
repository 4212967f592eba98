// roi_align is a filter down and one across, with other taps for each region. A tile is a patch of
// one region and some channels, and gives that patch's share of some bins.

#include <algorithm>
#include <cmath>

#include "cerebras/lowering/op_jobs.h"
#include "cerebras/planning/planner.h"
#include "cerebras/tables.h"
#include "ops/numbers.h"
#include "ops/region_pooling.h"

namespace pyflame_vision::cerebras {
namespace {

constexpr int kPatchSide = 16;
constexpr int kMostBins = 8;

/// Along one axis: some bins of a region, and the pixels from `first` on.
struct Strip {
  const ops::AxisBins<float>* bins;
  Interval made;
  int first;
  int length = 0;

  auto taps_of(Interval range) const {
    const int begin = range.begin == 0 ? 0 : bins->ends[range.begin - 1];
    return std::span(bins->taps).subspan(begin, bins->ends[range.end - 1] - begin);
  }
  bool holds(int pixel) const { return pixel >= first && pixel < first + kPatchSide; }
};

std::vector<Strip> strips_of(const ops::AxisBins<float>& bins) {
  std::vector<Strip> strips;
  const auto count = static_cast<int>(bins.ends.size());
  for (int bin = 0; bin < count; bin += kMostBins) {
    const Strip group{&bins, {bin, std::min(bin + kMostBins, count)}, INT32_MIN};
    std::vector<int> pixels;
    for (const auto& tap : group.taps_of(group.made)) pixels.push_back(tap.index);
    std::sort(pixels.begin(), pixels.end());
    const size_t earlier = strips.size();
    for (const int pixel : pixels) {
      if (strips.size() == earlier || !strips.back().holds(pixel))
        strips.push_back({&bins, group.made, pixel});
      strips.back().length = pixel - strips.back().first + 1;
    }
  }
  return strips;
}

struct RegionPatch {
  int64_t region;
  int64_t image;
  Strip down;
  Strip across;

  const Strip& along(Axis axis) const { return axis == Axis::y ? down : across; }
};

void add_filter(PassBuilder& pass, const std::vector<RegionPatch>& patches, Axis axis, int bins) {
  const int64_t side = axis == Axis::y ? pass.shape().height : pass.shape().width;
  const auto for_each_bin = [&](int64_t patch, const auto& visit) {
    const Strip& strip = patches[patch].along(axis);
    for (int bin = strip.made.begin; bin < strip.made.end; ++bin) {
      Interval span{kPatchSide, 0};
      const auto taps = strip.taps_of({bin, bin + 1});
      for (const auto& tap : taps)
        if (strip.holds(tap.index))
          span = {std::min(span.begin, tap.index - strip.first),
                  std::max(span.end, tap.index - strip.first + 1)};
      if (span.size() > 0) visit(bin - strip.made.begin, span, strip, taps);
    }
  };
  const int64_t spans = pass.upload_table(By::row, 2 * bins, [&](int64_t patch, auto to) {
    for_each_bin(patch, [&](int i, Interval span, const Strip&, const auto&) {
      to[2 * i] = span.begin;
      to[2 * i + 1] = span.size();
    });
  });
  const int64_t weights = pass.upload_table(By::row, bins * side, [&](int64_t patch, auto to) {
    for_each_bin(patch, [&](int i, Interval span, const Strip& strip, const auto& taps) {
      std::fill_n(&to[i * side], side, NAN);
      for (const auto& tap : taps) {
        if (!strip.holds(tap.index)) continue;
        float& weight = to[i * side + tap.index - strip.first - span.begin];
        weight = std::isnan(weight) ? tap.weight : weight + tap.weight;
      }
    });
  });
  Instruction filter = FilterCall{axis, bins, spans, weights, side, side}.on(pass.shape());
  filter.taps = 1 + 1.0 * side / bins;
  pass.add(std::move(filter));
}

}  // namespace

Job plan(const ops::ROIAlign& rule, const Tensor& input, const Tensor& rois, const Room& room,
         bool with_tables) {
  Job job = empty_job(room, with_tables);
  job.output_shape = rule.get_output_shape(input.shape(), rois.shape());
  ops::check_features("roi_align", input.shape(), input.dtype());
  const int64_t channels = input.shape()[1], height = input.shape()[2];
  const auto [bin_rows, bin_columns] = rule.output_size;
  job.output = job.add({{job.output_shape[0] * channels, bin_rows, bin_columns}});
  job.output_dtype = input.dtype();

  const std::vector<ops::Region<float>> regions = ops::regions_of(rule, input.shape(), rois);
  std::vector<RegionPatch> patches;
  Extent box;
  for (int64_t i = 0; i < std::ssize(regions); ++i) {
    const std::vector<Strip> columns = strips_of(regions[i].across);
    for (const Strip& down : strips_of(regions[i].down)) {
      for (const Strip& across : columns) {
        patches.push_back({i, regions[i].image, down, across});
        box = {1, std::max<int64_t>(box.height, down.length),
               std::max<int64_t>(box.width, across.length)};
      }
    }
  }
  if (patches.empty() || channels == 0) return job;

  // Each corner is an offset from the plane's first value, so that one list serves both axes.
  Corners from{.turned = true}, to{.turned = true};
  for (const auto& [region, image, down, across] : patches) {
    from.lefts.push_back((image * channels * height + down.first) * input.shape()[3] +
                         across.first);
    to.lefts.push_back((region * channels * bin_rows + down.made.begin) * bin_columns +
                       across.made.begin);
  }
  const View features{add_features(job, input)};
  const Size bins{std::min(bin_rows, kMostBins), std::min(bin_columns, kMostBins)};
  const auto lay_out = [&](bool trial) {
    PassBuilder pass(job, {divided_up(channels, box.channels), std::ssize(patches), 1}, trial);
    from.channels_per_slab = to.channels_per_slab = box.channels;
    pass.upload(features, box, from);
    add_filter(pass, patches, Axis::y, bins.height);
    add_filter(pass, patches, Axis::x, bins.width);
    return pass;
  };
  for (box.channels = channels;; box.channels = (box.channels + 1) / 2) {
    const int64_t needed = lay_out(/*trial=*/true).bytes_needed();
    if (needed <= room.budget.bytes) break;
    if (box.channels == 1) refuse_size("roi_align", needed, room.budget);
  }
  PassBuilder pass = lay_out(/*trial=*/false);
  pass.report().tile = bins;
  // A bin that pads a tile has no taps, so it adds 0 wherever it lands.
  pass.finish(
      1, {job.output}, to,
      {.extent = {channels, std::ssize(patches) * bins.height, bins.width}, .merge = Merge::add});
  return job;
}

}  // namespace pyflame_vision::cerebras
