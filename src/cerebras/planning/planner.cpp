#include "cerebras/planning/planner.h"

#include <algorithm>
#include <cmath>

#include "cerebras/planning/tiling.h"
#include "pyflame_vision/core/error.h"

namespace pyflame_vision::cerebras {
namespace {

/// Ever smaller tiles for a chain, from those that use each PE of the grid once.
class TileSearch {
 public:
  TileSearch(const Chain& chain, const Room& room)
      : image_(tiled_size(chain)),
        step_(room.spreads ? room.grid.value() : Size{1, 1}),
        is_whole_(std::holds_alternative<Whole>(chain.steps.back().reach)),
        splits_channels_(
            std::none_of(chain.steps.begin(), chain.steps.end(),
                         [](const Step& step) { return info_of(step.kernel).mixes_channels; })),
        tiling_{chain.input.channels,
                is_whole_ ? image_
                          : Size{static_cast<int>(divided_up(image_.height, step_.height)),
                                 static_cast<int>(divided_up(image_.width, step_.width))}} {}

  const Tiling& tiling() const { return tiling_; }

  /// Channels go first where there are many, since splitting them adds no halo.
  bool shrink() {
    constexpr int kFewChannels = 4;
    Size& tile = tiling_.tile;
    const bool is_smallest = is_whole_ || tile == Size{1, 1};
    if (splits_channels_ && tiling_.channels > (is_smallest ? 1 : kFewChannels))
      tiling_.channels = (tiling_.channels + 1) / 2;
    else if (is_smallest)
      return false;
    else if (tile.height >= tile.width)
      tile.height = shorter(tile.height, image_.height, step_.height);
    else
      tile.width = shorter(tile.width, image_.width, step_.width);
    return true;
  }

 private:
  /// The number of tiles grows by a tenth, to a multiple of the grid's side.
  static int shorter(int side, int total, int step) {
    const int64_t count = divided_up(total, side);
    const int64_t more = divided_up(count + 1 + count / 10, step) * step;
    return static_cast<int>(std::min<int64_t>(divided_up(total, more), side - 1));
  }

  Size image_;
  Size step_;
  bool is_whole_;
  bool splits_channels_;
  Tiling tiling_;
};

void place_in_halves(Chain chain, const Room& room, Job& job) {
  const auto middle = chain.steps.begin() + std::ssize(chain.steps) / 2;
  const graph::ImageSpec between = std::prev(middle)->output;
  const View stored{job.add({Extent::of(between), chain.images})};
  place({chain.from, chain.input, chain.images, {chain.steps.begin(), middle}, stored}, room, job);
  place({stored, between, chain.images, {middle, chain.steps.end()}, chain.to}, room, job);
}

/// At least `count` places, as near to a square as `most` allows.
Size near_square(int64_t count, Size most) {
  const auto side = static_cast<int64_t>(std::ceil(std::sqrt(std::max<int64_t>(count, 1))));
  const int64_t rows =
      std::clamp<int64_t>(divided_up(count, std::min<int64_t>(side, most.width)), 1, most.height);
  return {static_cast<int>(rows),
          static_cast<int>(std::clamp<int64_t>(divided_up(count, rows), 1, most.width))};
}

}  // namespace

Job empty_job(const Room& room, bool with_tables) {
  return {with_tables, room.grid.value_or(room.fabric)};
}

void place(Chain chain, const Room& room, Job& job) {
  const bool samples = std::holds_alternative<Sampling>(chain.steps.front().reach);
  TileSearch search(chain, room);
  int64_t needed = 0;
  // Finding the samples visits every pixel, so the last excess over the lower bound picks the tile
  // to try next.
  double excess = 1;
  for (bool is_last = false; !is_last;) {
    const Tiling tiling = search.tiling();
    is_last = !search.shrink();
    needed = bytes_for_tile(chain, tiling, room, job, /*exact=*/false);
    if (samples) {
      const auto bound = static_cast<double>(needed);
      if (bound * excess > static_cast<double>(room.budget.bytes) && !is_last) continue;
      needed = bytes_for_tile(chain, tiling, room, job, /*exact=*/true);
      excess = static_cast<double>(needed) / bound;
    }
    if (needed <= room.budget.bytes) return add_pass(chain, tiling, room, job);
  }
  if (chain.steps.size() > 1) return place_in_halves(std::move(chain), room, job);
  const Step& step = chain.steps.front();
  refuse_size(concat("the ", info_of(step.kernel).name, " from ", chain.input, " to ", step.output),
              needed, room.budget);
}

Job plan(const graph::Graph& graph, const Room& room, bool with_tables) {
  Job job = empty_job(room, with_tables);
  for (Chain& chain : lower(graph, job)) place(std::move(chain), room, job);
  return job;
}

KernelSet kernels_of(const graph::Graph& graph, const Room& room) {
  Job job = empty_job(room, /*with_tables=*/false);
  for (const Chain& chain : lower(graph, job)) {
    for (const Step& step : chain.steps) {
      include(job.kernels, step.kernel);
      if (step.kernel == Kernel::filter && room.halo_exchange && job.grid != Size{1, 1})
        include(job.kernels, Kernel::exchange);
    }
  }
  return job.kernels;
}

Size grid_for(const Job& job, Size fabric) {
  Size grid{1, 1};
  for (const Pass& pass : job.passes) {
    const Size tiles = pass.report.tiles;
    // An op's tiles are a list, which has no shape.
    const Size wanted = pass.report.image == Size{}
                            ? near_square(pass.tiles.count(), fabric)
                            : rectangle_for({std::min(tiles.height, fabric.height),
                                             std::min(tiles.width, fabric.width)},
                                            pass.tiles.channels, fabric);
    grid = {std::max(grid.height, wanted.height), std::max(grid.width, wanted.width)};
  }
  return grid;
}

Size rectangle_for(Size grid, int64_t images, Size fabric) {
  const Size copies = near_square(images, {fabric.height / grid.height, fabric.width / grid.width});
  return {copies.height * grid.height, copies.width * grid.width};
}

}  // namespace pyflame_vision::cerebras
