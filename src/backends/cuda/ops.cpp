#include "backends/cuda/ops.h"

#include "backends/cuda/kernels.h"
#include "cuda/work.h"

namespace pyflame_vision::backends::cuda {
namespace {

using pyflame_vision::cuda::Staging;
using pyflame_vision::cuda::Work;

static_assert(Work::kThreadsPerBlock == kBlockThreads);

Planes used_by(Work& work, const Tensor& tensor) {
  return planes_of(tensor, Home::device, static_cast<int64_t>(work.use(tensor)));
}

pyflame_vision::cuda::Grid blocks_of_threads(int64_t threads) {
  return {divided_up(threads, kBlockThreads)};
}

template <class T>
void launch_pooling(const Tensor& features, const std::vector<Region<T>>& regions, bool largest,
                    const Tensor& out) {
  Staging staging(out.device());
  const auto record = [&](const AxisBins<T>& bins) {
    return BinsRecord{staging.append(bins.ends), staging.append(bins.taps)};
  };
  std::vector<RegionRecord> records;
  records.reserve(regions.size());
  for (const auto& [image, down, across] : regions)
    records.push_back({image, record(down), record(across)});
  const Offset first = staging.append(records);
  Work work(out.device());
  work.launch(pool_kernel(sizeof(T) == 8), blocks_of_threads(out.numel()),
              PoolLaunch{work.upload(staging), first, used_by(work, features), used_by(work, out),
                         largest});
}

}  // namespace

// NOLINTNEXTLINE(performance-unnecessary-value-param): the CPU's renumbers them.
void pool_regions(const Tensor& features, Regions regions, bool largest, const Tensor& out) {
  std::visit([&](const auto& each) { launch_pooling(features, each, largest, out); }, regions);
}

bool sample_grid(const graph::GridRule& rule, const Tensor& image, const Tensor& grid,
                 double largest, const Tensor& out) {
  int is_wild = 0;
  Staging staging(out.device());
  staging.append_one(is_wild);
  Work work(out.device());
  const uint64_t flag = work.upload(staging);
  work.launch(grid_kernel(out.dtype() == DType::float64), blocks_of_threads(grid.numel() / 2),
              GridLaunch{used_by(work, image), used_by(work, grid), used_by(work, out),
                         static_cast<int>(rule.mode), static_cast<int>(rule.padding),
                         rule.align_corners, largest, flag});
  work.download(flag, std::as_writable_bytes(std::span(&is_wild, 1)));
  return is_wild == 0;
}

}  // namespace pyflame_vision::backends::cuda
